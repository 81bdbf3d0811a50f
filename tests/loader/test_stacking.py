"""The loader stacks common samples by a short cut, which must equal collation in every case."""

import re

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import headrace as hr
import headrace.torch

MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)

# Each makes a field of sample i. Several look alike, and differ in one way that is easy to miss.
LEAVES = [
    lambda i: i,
    lambda i: -(2**62) - i,
    lambda i: 2**63 + i,
    lambda i: i % 2 == 0,
    lambda i: i / 3,
    lambda i: f"é{i}",
    lambda i: b"\0" * i,
    lambda i: None,
    *(np.dtype(code).type for code in "?BhilLefdFD"),
    lambda i: MATRIX + i,
    lambda i: (MATRIX + i).astype(">f4"),
    lambda i: (MATRIX + i).astype("i4"),
    lambda i: (MATRIX + i)[::-1],
    lambda i: np.asfortranarray(MATRIX + i),
    lambda i: (MATRIX + i).reshape(3, 2),
    lambda i: np.array(i),
    lambda i: np.zeros((0, 3)),
    lambda i: torch.tensor(MATRIX + i),
    lambda i: torch.tensor(MATRIX + i).reshape(3, 2).T,
    lambda i: torch.tensor(MATRIX + i).int(),
    lambda i: torch.tensor(MATRIX + i).bfloat16(),
    lambda i: torch.tensor(MATRIX + i)._neg_view(),
    lambda i: torch.tensor(MATRIX + i, requires_grad=True),
    lambda i: torch.tensor(MATRIX + i) * 1j,
    lambda i: (torch.tensor(MATRIX + i) * 1j).conj(),
    lambda i: torch.arange(9)[i],
]

SHAPES = [
    lambda a, b: a,
    lambda a, b: (a, b),
    lambda a, b: [a, b],
    lambda a, b: (a, b, b),
    lambda a, b: {"a": a, "b": b},
    lambda a, b: {"b": b, "a": a},
    lambda a, b: {"a": a, "".join("cc"): (b, {"d": a})},
    lambda a, b: {"a": a, 1: b},
]


class Counted:
    def __init__(self, samples):
        self.samples, self.asked = samples, []

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        self.asked.append(index)
        return self.samples[index]


class Bulk(Counted):
    def __getitems__(self, keys):
        return [self[key] for key in keys]


def outcome(collate):
    def plain(value):
        if isinstance(value, torch.Tensor):
            return value.dtype, value.shape, value.requires_grad, value.tolist()
        if isinstance(value, dict):
            return [(key, plain(field)) for key, field in value.items()]
        return (type(value), list(map(plain, value))) if isinstance(value, list | tuple) else value

    try:
        return plain(collate())
    except hr.CollateError as error:
        # The words for an array depend on whether it has become a tensor by then.
        return re.findall(r"field '.*?'|sample \d", str(error))


def check(samples):
    expected = outcome(lambda: headrace.torch.default_collate(samples))
    for dataset in (Counted(samples), Bulk(samples)):
        loader = headrace.torch.DataLoader(dataset, len(samples))
        assert outcome(iter(loader).__next__) == expected
        assert dataset.asked == sorted(set(dataset.asked))


@pytest.mark.parametrize("first", range(len(LEAVES)))
def test_any_field_followed_by_any_other_collates_as_default_collate_does(first):
    for second in LEAVES:
        check([("text", make(i)) for i, make in enumerate([*[LEAVES[first]] * 2, second, second])])


@settings(max_examples=300)
@given(
    *[st.sampled_from(choices) for choices in (SHAPES, SHAPES, LEAVES, LEAVES)], st.integers(1, 4)
)
def test_any_container_followed_by_any_other_does_too(usual, odd, a, b, odd_at):
    check([(odd if i == odd_at else usual)(a(i), b(i)) for i in range(4)])
