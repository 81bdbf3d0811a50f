"""Whatever a dataset or collate_fn returns keeps its type on the way from a worker."""

import collections
import dataclasses
import enum
import fractions
import pathlib

import numpy as np
import pytest
import torch
import torch.utils.data as td
from PIL import Image
from torchvision import tv_tensors

import headrace as hr
import headrace.torch as ht
from support.parity import assert_same

Point = collections.namedtuple("Point", "x y")


class Marked(torch.Tensor):
    pass


class Colour(enum.IntEnum):
    RED = 1


@dataclasses.dataclass
class Box:
    size: int


def numbers(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def through_a_worker(make):
    (result,) = ht.DataLoader([0], num_workers=1, collate_fn=lambda _: make())
    return result


THINGS = {
    "PIL": lambda: Image.fromarray((numbers(700, 900, 3) > 0).byte().numpy()),
    "palette": lambda: Image.new("P", (3, 2), 7),
    "subclass": lambda: numbers(600, 600).as_subclass(Marked),
    "mask": lambda: tv_tensors.Mask(torch.ones(2, 2, dtype=torch.uint8)),
    "parameter": lambda: torch.nn.Parameter(numbers(2)),
    "channels last": lambda: numbers(2, 3, 64, 64).to(memory_format=torch.channels_last),
    "small channels last": lambda: numbers(1, 3, 2, 2).to(memory_format=torch.channels_last),
    "transposed": lambda: numbers(50, 60).T,
    "bfloat16": lambda: numbers(3000).bfloat16(),
    "float8": lambda: numbers(4).to(torch.float8_e4m3fn),
    "conjugate": lambda: torch.complex(numbers(3), numbers(3)).conj().resolve_conj(),
    "scalar": lambda: torch.tensor(True),
    "empty": lambda: torch.empty(0, 3),
    "fortran": lambda: np.asfortranarray(numbers(70, 80).numpy()),
    "big endian": lambda: np.arange(5000, dtype=">i4"),
    "structured": lambda: np.zeros(3000, [("a", "i2"), ("b", "f8")]),
    "text array": lambda: np.array(["a", "bc"]),
    "masked": lambda: np.ma.masked_less(np.arange(4), 2),
    "numpy scalars": lambda: [np.float32(1), np.int64(2), np.bool_(True), np.str_("a")],
    "containers": lambda: (Point(1, {2}), collections.OrderedDict(a=(1,)), {1: [], (2,): ()}),
    "objects": lambda: [Box(1), Colour.RED, fractions.Fraction(1, 3), pathlib.Path("a"), 2**99],
    "bytes": lambda: [bytes(5_000_000), bytearray(b"ab" * 5000), "\ud800"],
}


@pytest.mark.parametrize("name", THINGS)
def test_what_collate_fn_returns_arrives_as_it_was(name):
    assert_same(through_a_worker(THINGS[name]), THINGS[name]())


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize(
    "name",
    [
        name
        for name in THINGS
        if name not in ("big endian", "structured", "masked", "objects", "bytes")
    ],
)
def test_an_unbatched_sample_is_converted_as_pytorch_does(name, workers):
    dataset = [THINGS[name]()]
    assert_same(
        list(ht.DataLoader(dataset, None, num_workers=workers)), list(td.DataLoader(dataset, None))
    )


@pytest.mark.parametrize(
    "name", ["subclass", "mask", "transposed", "bfloat16", "float8", "scalar", "empty", "fortran"]
)
def test_stacked_samples_are_pytorchs(name):
    dataset = [THINGS[name]()] * 2
    assert_same(list(ht.DataLoader(dataset, 2, num_workers=1)), list(td.DataLoader(dataset, 2)))


def test_channels_last_samples_stack_into_a_contiguous_batch():
    dataset = [numbers(5, 4, 3).permute(2, 0, 1)] * 2
    assert_same(list(ht.DataLoader(dataset, 2)), [torch.stack(dataset).contiguous()])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_a_sparse_tensor_stays_sparse(layout):
    result = through_a_worker(lambda: torch.eye(300).to_sparse(layout=layout))
    assert result.layout == layout and torch.equal(result.to_dense(), torch.eye(300))


def test_a_subclass_keeps_its_attributes():
    boxes = through_a_worker(
        lambda: tv_tensors.BoundingBoxes([[0, 0, 2, 2]], format="XYWH", canvas_size=(5, 6))
    )
    assert (boxes.format.name, boxes.canvas_size) == ("XYWH", (5, 6))


def test_a_local_class_and_a_lambda_arrive_as_copies():
    class Local:
        def __init__(self):
            self.data, self.function = torch.arange(5000), lambda: 3

    result = through_a_worker(Local)
    assert type(result).__name__ == "Local"
    assert result.function() == 3 and torch.equal(result.data, torch.arange(5000))


def test_hundreds_of_large_tensors_arrive_in_one_result_and_can_be_written():
    def make():
        return [(torch.full((70_000,), i), np.full(9000, i)) for i in range(400)]

    result = through_a_worker(make)
    assert_same(result, make())
    for tensor, array in result:
        tensor += 1
        array += 1
    assert [(int(t[-1]), a[0]) for t, a in result] == [(i, i) for i in range(1, 401)]


def test_a_view_arrives_without_the_rest_of_its_storage():
    table = numbers(2000, 2000)
    row, column = through_a_worker(lambda: (table[5], table[:, 5]))
    assert torch.equal(row, table[5]) and torch.equal(column, table[:, 5])
    assert row.untyped_storage().nbytes() == column.untyped_storage().nbytes() == 8000


@pytest.mark.parametrize(
    ("output", "kind"), [("headrace", hr.Tensor), ("numpy", np.ndarray), ("torch", torch.Tensor)]
)
def test_output_chooses_the_tensors_but_leaves_a_collate_fns_alone(output, kind):
    dataset = [torch.ones(2), torch.ones(2)]
    assert [type(batch) for batch in hr.DataLoader(dataset, 2, output=output)] == [kind]
    own = hr.DataLoader(dataset, 2, num_workers=1, output=output, collate_fn=torch.stack)
    assert [type(batch) for batch in own] == [torch.Tensor]
