"""Result types and values, against PyTorch's default_collate and default_convert."""

import collections
import dataclasses
import enum
import types
from collections.abc import Mapping

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from torch.utils.data import default_collate, default_convert
from torch.utils.data._utils.collate import default_collate_fn_map
from torchvision import tv_tensors

import headrace as hr
from headrace import _C, _samples
from headrace._collate import convert

Pair = collections.namedtuple("Pair", "left right")
Color = enum.IntEnum("Color", "red green")


class Items(list):
    pass


class TorchCollate(hr.Collate):
    _output = "torch"


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, torch.Tensor):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert repr(ours.tolist()) == repr(theirs.tolist())
    elif isinstance(theirs, Mapping):
        assert_same(list(ours.items()), list(theirs.items()))
    elif isinstance(theirs, (list, tuple, collections.deque)):
        for a, b in zip(ours, theirs, strict=True):
            assert_same(a, b)
    else:
        assert repr(ours) == repr(theirs)


DTYPES = st.sampled_from("?BbhilefdFD").map(np.dtype)
TEXT = st.text(st.characters(exclude_categories=()), max_size=3)
KEYS = TEXT | st.integers(0, 3) | st.tuples(st.integers(0, 1))
MAPPINGS = [dict, collections.OrderedDict, collections.UserDict, types.MappingProxyType]


@st.composite
def array_fields(draw):
    shape = draw(hnp.array_shapes(min_dims=0, min_side=0, max_side=3))
    wrap = draw(st.sampled_from([np.asarray, np.transpose, torch.tensor]))
    return hnp.arrays(draw(DTYPES), shape).map(wrap)


def container_fields(fields):
    sequences = st.builds(
        lambda items, kind: st.tuples(*items).map(kind),
        st.lists(fields, max_size=3),
        st.sampled_from([list, tuple, Items, collections.deque]),
    )
    mappings = st.builds(
        lambda items, kind: st.fixed_dictionaries(items).map(kind),
        st.dictionaries(KEYS, fields, max_size=3),
        st.sampled_from(MAPPINGS),
    )
    return sequences | mappings | st.builds(st.builds, st.just(Pair), fields, fields)


# Each of these draws a strategy, from which all the samples of one batch are then drawn.
SCALARS = [st.booleans(), st.integers(-(2**63), 2**63 - 1), st.floats(), TEXT, st.binary()]
LEAVES = (
    st.sampled_from([*SCALARS, st.sampled_from(Color), TEXT.map(np.str_)])
    | DTYPES.map(hnp.from_dtype)
    | array_fields()
)
SAMPLES = st.recursive(LEAVES, container_fields, max_leaves=6)


@settings(max_examples=400)
@given(SAMPLES.flatmap(lambda sample: st.lists(sample, min_size=1, max_size=3)))
def test_nested_samples_collate_as_in_pytorch(batch):
    assert_same(TorchCollate()(batch), default_collate(batch))


@settings(max_examples=400)
@given(SAMPLES.flatmap(lambda sample: sample))
def test_a_nested_sample_converts_as_in_pytorch(sample):
    assert_same(convert(sample, "torch"), default_convert(sample))


@pytest.mark.parametrize(
    "sample",
    [
        torch.ones(2, dtype=torch.bfloat16),
        torch.ones(2, dtype=torch.float8_e4m3fn),
        torch.ones(2, requires_grad=True),
        torch.tensor([1j]).conj(),
        tv_tensors.Image(torch.ones(1, 2, 2)),
        torch.Size([2, 3]),
        range(2),
        collections.defaultdict(list, a=1),
        {"half \ud83d": "of a pair \ud83d", "\udcc3\udca9": "\udcc3\udca9", "\udce9": "\udce9"},
        {1: 1, "1": 2},
    ],
    ids=ascii,
)
def test_unusual_samples_collate_and_convert_as_in_pytorch(sample):
    assert_same(TorchCollate()([sample, sample]), default_collate([sample, sample]))
    assert_same(convert(sample, "torch"), default_convert(sample))


def test_without_torch_the_results_are_headrace_tensors():
    batch = hr.default_collate([(hr.as_tensor([1]), 1), (np.array([2]), 2), (torch.tensor([3]), 3)])
    assert [type(field) for field in batch] == [hr.Tensor, hr.Tensor]
    assert [field.tolist() for field in batch] == [[[1], [2], [3]], [1, 2, 3]]
    array = np.arange(3)
    assert hr.default_convert({"x": array})["x"].data_ptr() == array.ctypes.data


@pytest.mark.parametrize(
    "array",
    [
        np.arange(4)[::-1],
        np.arange(4, dtype=">i4"),
        np.ones(4, "u1,f4")["f1"],
        np.frombuffer(b"1" * 8),
    ],
    ids=["reversed", "big-endian", "misaligned", "read-only"],
)
def test_arrays_that_torch_cannot_view_collate_all_the_same(array):
    assert hr.default_collate([array, array]).tolist() == [array.tolist()] * 2


def test_fields_are_matched_by_key_and_keep_the_first_samples_order():
    batch = hr.default_collate([{"a": 1, "b": 2}, {"b": 4, "a": 3}])
    assert [(key, field.tolist()) for key, field in batch.items()] == [("a", [1, 3]), ("b", [2, 4])]


@pytest.mark.parametrize("options", [{}, {"frozen": True, "slots": True}])
def test_a_dataclass_keeps_its_type_and_the_samples_are_untouched(options):
    record = dataclasses.make_dataclass("Record", ["x", "name"], **options)
    samples = [record(1, "a"), record(2, "b")]
    batch = hr.default_collate(samples)
    assert (type(batch), batch.x.tolist(), batch.name) == (record, [1, 2], ["a", "b"])
    assert samples == [record(1, "a"), record(2, "b")]


@pytest.mark.parametrize("numbers", [[1, 0.1], [0.1, 2**53]])
def test_ints_mixed_with_floats_become_float64(numbers):
    batch = hr.default_collate(numbers)
    assert (batch.dtype, batch.tolist()) == (hr.float64, numbers)


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setattr(_samples, "registered", {})
    yield
    monkeypatch.undo()
    _C.set_custom_collation(bool(_samples.registered))


@pytest.mark.usefixtures("registry")
def test_a_registered_type_and_its_subclasses_are_batched_by_their_function():
    hr.register_collate(collections.UserList, lambda column: sum(map(len, column)))
    child = type("Child", (collections.UserList,), {})
    assert hr.default_collate([{"x": collections.UserList("ab")}, {"x": child("c")}]) == {"x": 3}
    with pytest.raises(hr.CollateError, match="sample 1 has an int"):
        hr.default_collate([child(), 1])
    with pytest.raises(ValueError, match="fixed"):
        hr.register_collate(dict, list)


@pytest.mark.usefixtures("registry")
def test_arrays_can_be_registered_and_the_functions_error_keeps_its_type():
    hr.register_collate(np.ndarray, np.concatenate)
    assert hr.default_collate([np.arange(1), np.arange(2)]).tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="zero-dimensional"):
        hr.default_collate([np.array(1)])


@pytest.mark.usefixtures("registry")
def test_a_type_in_pytorchs_own_table_is_honoured(monkeypatch):
    monkeypatch.setitem(default_collate_fn_map, set, lambda sets, collate_fn_map: set.union(*sets))
    assert hr.default_collate([{1}, {2}]) == default_collate([{1}, {2}]) == {1, 2}
