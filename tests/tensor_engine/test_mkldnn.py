"""Modules whose convolutions keep their weights packed."""

import copy
import pickle

import pytest
import torch

import headrace as hr
from headrace import nn
from headrace.utils.mkldnn import MkldnnConv1d, to_mkldnn
from support.operators import assert_same, to_headrace

LAYERS = [
    ("Conv1d", (5, 20, 3), {"stride": 2, "padding": 1}, (40,)),
    ("Conv1d", (16, 32, 4), {"padding": "same", "dilation": 3, "bias": False}, (33,)),
    ("Conv1d", (4, 4, 2), {"padding": 5}, (3,)),
    ("Conv2d", (3, 64, 7), {"stride": 2, "padding": 3}, (90, 70)),
    ("Conv2d", (136, 150, 3), {"padding": 1}, (6, 7)),
    ("Conv2d", (32, 48, 1), {}, (9, 9)),
    ("Conv2d", (24, 24, 3), {"groups": 24, "padding": 1, "padding_mode": "reflect"}, (8, 9)),
    ("Conv2d", (6, 9, 3), {"groups": 3}, (8, 9)),
    ("Conv3d", (8, 16, (1, 2, 3)), {}, (4, 5, 6)),
]


@pytest.mark.parametrize(("name", "sizes", "options", "image"), LAYERS)
def test_a_packed_convolution_gives_pytorchs_results_and_state(name, sizes, options, image):
    torch.manual_seed(0)
    theirs = getattr(torch.nn, name)(*sizes, **options)
    ours = to_mkldnn(getattr(nn, name)(*sizes, **options))
    ours.load_state_dict(theirs.state_dict())
    assert list(ours.parameters()) == []
    assert list(ours.state_dict()) == list(theirs.state_dict())
    assert_same(list(ours.state_dict().values()), list(theirs.state_dict().values()), tol=0)
    for batch in [(), (0,), (1,), (5,)]:
        x = torch.randn(*batch, sizes[0], *image)
        assert_same(ours(to_headrace(x)), theirs(x))
        assert_same(ours(to_headrace(x).to_mkldnn()), theirs(x))
    assert to_headrace(x).to_mkldnn().stride(1) == (1 if x.ndim > 3 else x.stride(1))


def network():
    shared = nn.Conv1d(16, 16, 3, padding=1)
    return nn.Sequential(nn.Conv1d(2, 16, 3), nn.ReLU(), nn.Sequential(shared, shared))


def test_the_original_is_left_alone_and_hooks_and_sharing_are_kept():
    model, x = network(), hr.randn(3, 2, 9)
    model[0].register_forward_hook(lambda module, inputs, output: output + 1)
    packed = to_mkldnn(model)
    assert (type(model[0]), type(packed[0])) == (nn.Conv1d, MkldnnConv1d)
    assert packed[2][0] is packed[2][1]
    assert hr.allclose(packed(x), model(x), atol=1e-5)
    assert hr.equal(MkldnnConv1d(model[0])(x), packed[0](x))
    assert len(list(model.parameters())) == 4


def test_a_packed_module_is_copied_pickled_and_loaded_into_a_plain_one():
    packed, plain, x = to_mkldnn(network()), network(), hr.randn(3, 2, 9)
    for clone in copy.deepcopy(packed), pickle.loads(pickle.dumps(packed)):
        assert hr.equal(clone(x), packed(x))
    plain.load_state_dict(packed.state_dict())
    assert hr.allclose(plain(x), packed(x), atol=1e-5)


@pytest.mark.parametrize("hooked", [False, True])
def test_a_state_that_does_not_fit_changes_nothing(hooked):
    packed, x = to_mkldnn(network()), hr.randn(3, 2, 9)
    if hooked:
        packed.register_load_state_dict_post_hook(lambda module, keys: None)
    before = packed(x)
    with pytest.raises(RuntimeError, match=r"'2\.1\.weight' has the shape \[3\]"):
        packed.load_state_dict(network().state_dict() | {"2.1.weight": hr.ones(3)})
    assert hr.equal(packed(x), before)
    assert not hasattr(packed[0], "weight")


def test_what_a_packed_module_cannot_do_is_refused():
    packed = to_mkldnn(nn.Conv1d(2, 4, 3))
    with pytest.raises(RuntimeError, match="for inference"):
        packed(hr.ones(1, 2, 5, requires_grad=True)).sum().backward()
    with pytest.raises(RuntimeError, match="the input has 3 channels"):
        packed(hr.ones(1, 3, 5))
    with pytest.raises(RuntimeError, match="the input is float64"):
        packed(hr.ones(1, 2, 5).double())
    with pytest.raises(RuntimeError, match="must be float32, not float64"):
        to_mkldnn(nn.Conv1d(2, 4, 3).double())
    with pytest.raises(ValueError, match="dtype must be float32"):
        to_mkldnn(nn.Conv1d(2, 4, 3), hr.bfloat16)
    with pytest.raises(ValueError, match="MkldnnConv1d: dtype must be float32"):
        MkldnnConv1d(nn.Conv1d(2, 4, 3), hr.bfloat16)
    with pytest.raises(TypeError, match="must be a Conv1d, not ConvTranspose1d"):
        MkldnnConv1d(nn.ConvTranspose1d(2, 2, 3))
    with pytest.raises(TypeError, match="must be a Module, not Tensor"):
        to_mkldnn(hr.ones(2))
