"""The switches of `hr.backends`, which need no GPU. tests/cuda shows what they do."""

import operator

import pytest
import torch

import headrace as hr
from headrace.backends import cuda, cudnn

SWITCHES = [
    "cuda.matmul.allow_tf32",
    "cuda.matmul.allow_fp16_reduced_precision_reduction",
    "cuda.matmul.allow_bf16_reduced_precision_reduction",
    "cudnn.enabled",
    "cudnn.allow_tf32",
    "cudnn.deterministic",
    "cudnn.benchmark",
]
read_all = operator.attrgetter(*SWITCHES)


@pytest.mark.parametrize("switch", SWITCHES)
def test_a_switch_starts_as_pytorchs_and_changes_alone(switch, monkeypatch):
    before = read_all(hr.backends)
    assert before == read_all(torch.backends)
    path, name = switch.rsplit(".", 1)
    owner = operator.attrgetter(path)(hr.backends)
    with pytest.raises(TypeError, match=f"{name} must be True or False, not 'no'"):
        setattr(owner, name, "no")
    monkeypatch.setattr(owner, name, not getattr(owner, name))
    changed = [a != b for a, b in zip(before, read_all(hr.backends), strict=True)]
    assert changed == [each == switch for each in SWITCHES]


def test_tf32_has_three_names(monkeypatch):
    monkeypatch.setattr(cuda.matmul, "fp32_precision", "tf32")
    assert (cuda.matmul.allow_tf32, hr.get_float32_matmul_precision()) == (True, "high")
    hr.set_float32_matmul_precision("highest")
    assert (cuda.matmul.allow_tf32, cuda.matmul.fp32_precision) == (False, "ieee")
    monkeypatch.setattr(cudnn.conv, "fp32_precision", "ieee")
    assert not cudnn.allow_tf32
    with pytest.raises(ValueError, match="'ieee' or 'tf32', not 'bf16'"):
        cuda.matmul.fp32_precision = "bf16"
    with pytest.raises(ValueError, match="not 'low'"):
        hr.set_float32_matmul_precision("low")


def test_flags_are_restored_after_an_error():
    before = read_all(hr.backends)
    with pytest.raises(KeyError), cudnn.flags(benchmark=True, allow_tf32=False):
        assert (cudnn.enabled, cudnn.benchmark, cudnn.allow_tf32) == (False, True, False)
        raise KeyError
    assert read_all(hr.backends) == before


def test_cudnn_is_available_only_with_a_gpu():
    assert cudnn.is_available() == hr.cuda.is_available()
