"""The programs of examples/ that train, run as a user runs them."""

import re
import runpy

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
import torchvision
from PIL import Image
from torchvision import transforms as T

from support.examples import ROOT, output_of, run, write_part_of_fashion_mnist
from support.images import picture

PYTHON, CPP = "examples/fashion_mnist.py", "build/examples/fashion_mnist"


def accuracies(printed):
    return [float(found) for found in re.findall(r"test accuracy ([\d.]+)%", printed)]


@pytest.fixture(scope="module")
def part(tmp_path_factory):
    return write_part_of_fashion_mnist(tmp_path_factory.mktemp("fashion"), 2560, 500)


def test_the_cnn_learns_and_a_finished_checkpoint_is_not_trained_again(part, tmp_path):
    arguments = part, "--epochs", 2, "--checkpoint", tmp_path / "run.safetensors"
    assert accuracies(output_of(PYTHON, *arguments))[1] > 70
    assert output_of(PYTHON, *arguments) == ""
    before, after = accuracies(output_of("examples/quantize.py", arguments[-1], part))
    assert after > before - 2


def test_the_cnn_learns_in_cpp(part):
    assert accuracies(output_of(CPP, part, 2))[1] > 70


@pytest.mark.long
@pytest.mark.timeout(900)
def test_the_cnn_gets_91_percent_of_fashion_mnist_right_in_cpp():
    assert accuracies(output_of(CPP))[-1] >= 91


@pytest.mark.long
@pytest.mark.timeout(900)
def test_the_cnn_gets_91_percent_right_and_int8_costs_it_under_half_a_point(tmp_path):
    output_of(PYTHON, "--checkpoint", tmp_path / "cnn.safetensors")
    before, after = accuracies(output_of("examples/quantize.py", tmp_path / "cnn.safetensors"))
    print(f"float32 gets {before}% right, and int8 {after}%")
    assert before >= 91
    assert after > before - 0.5


@pytest.mark.parametrize("program", [PYTHON, CPP, "examples/transformer.py"])
def test_missing_data_is_named_without_a_traceback(program, tmp_path):
    refused = run(program, tmp_path / "nowhere")
    assert refused.returncode == 1
    assert "nowhere" in refused.stderr
    assert "Traceback" not in refused.stderr


def test_the_transformer_learns_packed_text():
    printed = output_of("examples/transformer.py", ROOT / "LICENSE", "--steps", 40)
    first, last = map(float, re.findall(r"loss ([\d.]+)", printed))
    assert first > 5
    assert last < 3


def largest_error_of_resnet(weights, paths, monkeypatch):
    """Against torchvision's own model, on Pillow's pixels."""
    monkeypatch.syspath_prepend(ROOT / "examples")
    example = runpy.run_path(str(ROOT / "examples/resnet18.py"))
    model = torchvision.models.resnet18().eval().requires_grad_(False)
    model.load_state_dict(safetensors.torch.load_file(weights))
    steps = [T.Resize(235, T.InterpolationMode.BICUBIC), T.CenterCrop(224), T.ToTensor()]
    recipe = T.Compose([*steps, T.Normalize(example["MEAN"], example["STD"])])
    errors = []
    for path, logits in example["logits_of"](str(weights), list(map(str, paths))):
        theirs = model(recipe(Image.open(path).convert("RGB"))[None])[0]
        errors.append(np.abs(logits.numpy() - theirs.numpy()).max())
    assert len(errors) == len(paths)
    return max(errors)


def test_resnet_gives_the_logits_of_torchvision(tmp_path, monkeypatch):
    torch.manual_seed(0)
    model = torchvision.models.resnet18()
    model(torch.randn(2, 3, 64, 64))
    safetensors.torch.save_file(model.state_dict(), tmp_path / "weights.safetensors")
    paths = [tmp_path / f"{i}.jpg" for i in range(3)]
    for i, path in enumerate(paths):
        picture(240 + 30 * i, 300, seed=i).save(path)
    assert largest_error_of_resnet(tmp_path / "weights.safetensors", paths, monkeypatch) < 1e-3


@pytest.mark.long
def test_resnet_with_published_weights_gives_the_logits_of_pytorch(shared_data, monkeypatch):
    weights = huggingface_hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    paths = sorted(shared_data.glob("imagenet/*/*"))
    error = largest_error_of_resnet(weights, paths, monkeypatch)
    print(f"the largest error on {len(paths)} images is {error:.1e}")
    assert error < 1e-3


@pytest.mark.long
def test_the_training_benchmark_judges_every_target(part):
    printed = output_of(
        "benchmarks/training.py", "--rounds", 1, "--seconds", 0.1, "--fashion-mnist", part
    )
    assert len(re.findall(r"\| (met|MISSED)", printed)) == 14


@pytest.mark.long
def test_the_inference_benchmark_judges_every_target():
    printed = output_of("benchmarks/inference.py", "--rounds", 1, "--seconds", 0.1)
    assert len(re.findall(r"\| (met|MISSED)", printed)) == 5
