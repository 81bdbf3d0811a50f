"""Lines that ordinary PyTorch scripts have, with headrace in PyTorch's place."""

import importlib
import subprocess
import sys

import pytest
import torch

import headrace as hr

KINDS = ["Bool", "Byte", "Int", "Long", "Half", "Float", "Double"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_typed_constructor_does_what_pytorchs_does(kind):
    def facts(lib):
        make = getattr(lib, f"{kind}Tensor")
        data = make([[1, 0, 1]])
        made = [data, make(2, 3), make(), make(data.shape), make(data), lib.ones(2).type(make)]
        with pytest.raises(TypeError):
            make(lib.ones(2, dtype=lib.int8))
        return (
            data.tolist(),
            [(type(it) is lib.Tensor, tuple(it.shape), str(it.dtype).split(".")[1]) for it in made],
            [isinstance(data, getattr(lib, f"{other}Tensor")) for other in KINDS],
            make(data).data_ptr() == data.data_ptr(),
        )

    assert facts(hr) == facts(torch)


@pytest.mark.parametrize(
    ("module", "name", "home"),
    [
        ("utils.data", "DataLoader", hr),
        ("utils.data", "random_split", hr),
        ("utils.data.distributed", "DistributedSampler", hr),
        ("autograd.function", "once_differentiable", hr.autograd),
        ("random", "manual_seed", hr),
    ],
)
def test_a_name_is_also_where_pytorch_has_it(module, name, home):
    assert hasattr(importlib.import_module(f"torch.{module}"), name)
    assert getattr(importlib.import_module(f"headrace.{module}"), name) is getattr(home, name)


def test_a_scheduler_may_derive_from_the_older_name_of_its_base():
    assert hr.optim.lr_scheduler._LRScheduler is hr.optim.lr_scheduler.LRScheduler


def test_a_script_can_ask_which_device_to_use():
    def answers(lib):
        found = lib.accelerator.current_accelerator(check_available=True)
        states = lib.cuda.get_rng_state_all()
        lib.cuda.set_rng_state_all(states)
        return (
            lib.accelerator.is_available(),
            str(found),
            lib.backends.mps.is_available(),
            len(states),
        )

    assert answers(hr) == answers(torch)


def test_reaching_the_loader_through_utils_imports_no_layers():
    program = "import sys, headrace as hr; hr.utils.data.distributed.DistributedSampler; "
    program += "sys.exit('headrace.nn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_operators_have_no_names_or_forms_that_pytorch_lacks():
    def lacking(ours, theirs, names):
        return {it for it in names if hasattr(getattr(ours, it), "_operator")} - {*dir(theirs)}

    assert lacking(hr, torch, dir(hr)) == set()
    for module in ("fft", "linalg", "nn.functional", "sparse", "special"):
        ours, theirs = (importlib.import_module(f"{it}.{module}") for it in ("headrace", "torch"))
        assert lacking(ours, theirs, dir(ours)) == set()
    named = {"align_as", "align_to", "has_names", "refine_names", "rename", "rename_"}
    assert lacking(hr.Tensor, torch.Tensor, dir(hr.Tensor)) - named == {"owns_memory"}


def test_help_shows_the_forms_that_python_adds_to_an_operator():
    assert "nonzero(self, *, as_tuple: bool)" in hr.Tensor.nonzero.__doc__
    assert "With `return_indices`" in hr.nn.functional.max_pool2d.__doc__
