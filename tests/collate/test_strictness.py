"""What collation refuses, and the ways out: pad, keep and optional."""

import collections
import pickle
import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pad_sequence

import headrace as hr

Point = collections.namedtuple("Point", "x y")
Swapped = collections.namedtuple("Swapped", "y x")


def refusal(samples, **options):
    with pytest.raises(hr.CollateError) as caught:
        hr.Collate(**options)(samples)
    return str(caught.value)


def test_ragged_lists_of_strings_fail_on_their_field_with_both_lengths():
    samples = [{"foo": np.array([1, 2, 3]), "bar": ["X"] * (i + 1)} for i in range(2)]
    assert refusal(samples) == (
        "field 'bar' differs within a batch: sample 0 has length 1, sample 1 has length 2.\n"
        'Keep it as a list with Collate(keep="bar").'
    )


MISMATCHES = [
    ([1], [1, 2], "length 1", "length 2", "pad"),
    ([], ["a"], "length 0", "length 1", "keep"),
    ([1], ["a", "b"], "length 1", "length 2", "keep"),
    (np.ones(2), np.ones(3), "shape [2]", "shape [3]", "pad"),
    (np.ones((4, 2)), np.ones((4, 3)), "shape [4, 2]", "shape [4, 3]", "pad"),
    (np.ones((2, 3)), np.ones((3, 2)), "shape [2, 3]", "shape [3, 2]", "keep"),
    (np.ones(2), np.ones((1, 2)), "shape [2]", "shape [1, 2]", "keep"),
    (np.ones(2, "f4"), np.ones(2), "float32", "float64", "keep"),
    (np.ones(2, "f4"), np.ones(3), "float32", "float64", "keep"),
    (torch.ones(2), torch.ones(2).int(), "float32", "int32", "keep"),
    (np.float32(1), 0.1, "float32", "a float", "keep"),
    (True, 2, "a bool", "an int", "keep"),
    (1, "1", "an int", "a str", "keep"),
    ("a", b"a", "a str", "bytes", "keep"),
    ("ab", ["a", "b"], "a str", "of 2", "keep"),
    ([1, 2], np.arange(2), "of 2", "shape [2]", "keep"),
    ({"a": 1}, [1], "a dict", "of 1", "keep"),
    (Point(1, 2), Swapped(1, 2), "(x, y)", "(y, x)", "keep"),
    (2**53 + 1, 0.5, "9007199254740993", "a float", "keep"),
    (None, 1, "None", "an int", "optional"),
    (None, np.ones(2), "None", "shape [2]", "optional"),
]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("case", MISMATCHES, ids=lambda case: f"{case[2]}-{case[3]}")
def test_a_mismatch_names_the_path_both_samples_and_a_way_out_that_works(case, order):
    first, last = order
    samples = [{"meta": [0, {"x": case[i]}]} for i in (first, last)]
    message = refusal(samples)
    assert message.startswith("field 'meta.1.x' ")
    for index, held in enumerate([case[2 + first], case[2 + last]]):
        assert re.search(rf"sample {index} has ((?!sample).)*{re.escape(held)}", message)
    suggestion = re.search(r"Collate\(.*?\)(?=\.$|, or)", message)[0]
    assert suggestion.startswith(f"Collate({case[4]}=")
    field = eval(suggestion, vars(hr))(samples)["meta"][1]["x"]
    assert len(field.data if case[4] == "pad" else field) == 2


@pytest.mark.parametrize(("has", "lacks"), [(0, 1), (1, 0)])
def test_a_key_that_either_sample_lacks_is_refused_unless_it_is_optional(has, lacks):
    samples = [{"meta": {"a": 1} | ({"b": 2} if i == has else {})} for i in range(2)]
    assert refusal(samples) == (
        f"field 'meta.b' differs within a batch: sample {has} has it, sample {lacks} has no such "
        'key.\nAllow it to be None or absent with Collate(optional="meta.b").'
    )
    field = hr.Collate(optional="meta.b")(samples)["meta"]["b"]
    assert (field[has], field[lacks]) == (2, None)


def test_an_optional_field_is_a_list_in_every_batch():
    collate = hr.Collate(optional=["b", "seg.png"])
    assert collate([{"b": 1}, {"b": 2, "seg.png": 3}]) == {"b": [1, 2], "seg.png": [None, 3]}
    assert collate([{}, {}])["b"] == [None, None]


def test_a_kept_field_holds_the_samples_own_objects():
    things = [np.ones(2), object()]
    _, kept = hr.Collate(keep=1)([(0, thing) for thing in things])
    assert [id(thing) for thing in kept] == [id(thing) for thing in things]


def test_a_named_tuples_fields_go_by_their_names():
    samples = [Point([1], "a"), Point([1, 2], "b")]
    assert refusal(samples).startswith("field 'x' ")
    batch = hr.Collate(pad="x")(samples)
    assert (type(batch), batch.x.data.tolist(), batch.y) == (Point, [[1, 0], [1, 2]], ("a", "b"))


@pytest.mark.parametrize(
    ("thing", "held"),
    [
        (None, "None"),
        (2**63, "does not fit in 64 bits"),
        ({1}, "set"),
        (np.array(["a"]), "dtype <U1"),
        (np.ma.array([1], mask=True), "MaskedArray"),
        ({1: 1, "[1]": 2}, "dict"),
    ],
)
def test_what_no_tensor_can_hold_whole_is_refused(thing, held):
    message = refusal([{"x": thing}] * 2)
    assert message.startswith("field 'x' cannot be collated: sample 0 has ")
    assert held in message


@pytest.mark.parametrize("kind", [list, collections.deque])
@pytest.mark.parametrize("options", [{}, {"pad": ""}])
def test_a_sample_that_holds_itself_is_refused(kind, options):
    loop = kind()
    loop.extend([loop, loop])
    assert "sample 0" in refusal([loop], **options)


@given(
    rows=st.lists(st.lists(st.integers(-99, 99), max_size=5), min_size=1, max_size=4),
    value=st.integers(-1, 1),
    side=st.sampled_from(["left", "right"]),
    wrap=st.sampled_from([list, tuple, lambda row: np.array(row, "i8")]),
)
def test_padding_gives_what_pad_sequence_gives(rows, value, side, wrap):
    padded = hr.Collate(pad={"": hr.Pad(value, side, mask=True)})([wrap(row) for row in rows])
    tensors = [torch.tensor(row, dtype=torch.int64) for row in rows]
    ones = [torch.ones(len(row), dtype=torch.bool) for row in rows]
    assert (padded.data.dtype, padded.mask.dtype) == (hr.int64, hr.bool)
    assert padded.data.tolist() == pad_sequence(tensors, True, value, side).tolist()
    assert padded.mask.tolist() == pad_sequence(ones, True, 0, side).tolist()
    assert padded.lengths.tolist() == [len(row) for row in rows]


def test_by_default_the_first_axis_is_padded_on_the_right_with_zero():
    padded = hr.Collate(pad="x")([{"x": [[1, 2]]}, {"x": np.array([[3, 4], [5, 6]])}, {"x": []}])[
        "x"
    ]
    data, lengths = pickle.loads(pickle.dumps(padded))
    assert data.tolist() == [[[1, 2], [0, 0]], [[3, 4], [5, 6]], [[0, 0], [0, 0]]]
    assert (lengths.tolist(), padded.mask) == ([1, 2, 0], None)


@pytest.mark.parametrize(("longest", "width"), [(4, 4), (5, 8)])
def test_each_field_has_its_own_axis_and_multiple(longest, width):
    waves = [np.ones((2, length), "f4") for length in (1, longest)]
    collate = hr.Collate(pad={0: {"axis": -1, "multiple": 4}, 1: hr.Pad(value=-100)})
    wave, labels = collate([(waves[0], [7, 8]), (waves[1], [0.5])])
    expected = np.stack([np.pad(w, [(0, 0), (0, width - w.shape[1])]) for w in waves])
    np.testing.assert_array_equal(wave.data.numpy(), expected, strict=True)
    assert labels.data.tolist() == [[7, 8], [0.5, -100]]


@given(
    dtype=st.sampled_from([torch.float16, torch.bfloat16, torch.float32, torch.complex128]),
    value=st.floats(-65504, 65504, width=32) | st.sampled_from([-np.inf, np.nan, 6e-8, -0.0]),
)
def test_a_padding_value_is_rounded_as_torch_rounds_it(dtype, value):
    samples = [torch.zeros(length, dtype=dtype) for length in (0, 1)]
    data, _ = hr.Collate(pad={"": hr.Pad(value)})(samples)
    assert repr(data[0].tolist()) == repr(torch.tensor([value], dtype=dtype).tolist())


@pytest.mark.parametrize(
    ("samples", "how", "reason"),
    [
        ([np.ones(1, "u1")], hr.Pad(-1), "uint8 cannot hold the padding value -1"),
        ([np.ones(1, "i1")], hr.Pad(128), "int8 cannot hold the padding value 128"),
        ([np.ones(1, "f2")], hr.Pad(-1e9), "float16 cannot hold"),
        ([[1]], hr.Pad(0.5), "int64 cannot hold"),
        ([[1]], hr.Pad(axis=1), "no axis 1"),
        ([np.ones((1, 2)), np.ones((1, 3))], hr.Pad(), "only the length of axis 0"),
        ([np.ones(1, "i4"), np.ones(2, "i8")], hr.Pad(), "sample 1 has an int64"),
        ([[0.5], [2**53 + 1]], hr.Pad(), "sample 1 has an int64"),
        ([[1], ["a"]], hr.Pad(), "sample 1 has a list that cannot be padded"),
        ([[1], None], hr.Pad(), "sample 1 has None"),
    ],
)
def test_padding_casts_and_cuts_nothing(samples, how, reason):
    assert reason in refusal(samples, pad={"": how})


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: hr.Pad(side="up"), "side"),
        (lambda: hr.Pad(multiple=0), "multiple"),
        (lambda: hr.Pad(value=2**53 + 1), "not exact"),
        (lambda: hr.Collate(pad="x", keep="x"), "both"),
    ],
)
def test_options_that_cannot_work_are_refused_at_once(make, reason):
    with pytest.raises(ValueError, match=reason):
        make()
