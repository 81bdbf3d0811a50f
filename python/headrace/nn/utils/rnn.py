"""Batches of sequences of different lengths: padded, or packed for a recurrent layer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from ..._C import Tensor, call_untraced, dtype
from ..._creation import as_tensor
from ..._errors import Error
from ..._operators import arange, cat, stack

__all__ = [
    "PackedSequence",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]
__dir__ = __all__.copy


class _Fields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_Fields):
    """The first step of every sequence, then the second of those that have one, and so on.

    The sequences are sorted, longest first, and `batch_sizes` counts them at each step.
    """

    __slots__ = ()

    def __new__(
        cls,
        data: Tensor,
        batch_sizes: Tensor,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> Self:
        if unsorted_indices is None and sorted_indices is not None:
            unsorted_indices = sorted_indices.argsort()
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """The same sequences, with `data` converted as `Tensor.to` does."""
        return self._replace(data=self.data.to(*args, **kwargs))

    def cpu(self) -> Self:
        """The same sequences in host memory."""
        return self.to("cpu")

    def float(self) -> Self:
        """The same sequences as float32."""
        return self.to(dtype.float32)

    def double(self) -> Self:
        """The same sequences as float64."""
        return self.to(dtype.float64)


def _below(counts: Tensor, limit: Tensor) -> Tensor:
    """A row for each count, whose first `count` of `limit` flags are true."""
    return arange(limit) < counts.unsqueeze(1)


def _check_lengths(input: Tensor, steps: Tensor, counts: Tensor, enforce_sorted: bool) -> None:
    if input.ndim < 2 or input.numel() == 0 or counts.shape != steps.shape[1:2]:
        raise Error(
            f"pack_padded_sequence: lengths of shape {list(counts.shape)} are not those of "
            f"a batch of shape {list(input.shape)}"
        )
    if counts.min() < 1 or counts.max() > len(steps):
        raise Error(f"pack_padded_sequence: every length must be from 1 to {len(steps)}")
    if enforce_sorted and (counts.diff() > 0).any():
        raise Error("pack_padded_sequence: sort the longest first, or pass enforce_sorted=False")


def pack_padded_sequence(
    input: Tensor,
    lengths: Tensor | Sequence[int],
    batch_first: bool = False,
    enforce_sorted: bool = True,
) -> PackedSequence:
    """Packs (T, B, *), or (B, T, *). With `enforce_sorted`, the longest must come first."""
    counts = as_tensor(lengths, dtype=dtype.int64)
    steps = input.transpose(0, 1) if batch_first and input.ndim > 1 else input
    call_untraced(_check_lengths, input, steps, counts, enforce_sorted)
    order = None
    if not enforce_sorted:
        counts, order = counts.sort(descending=True, stable=True)
        steps = steps.index_select(1, order)
    present = _below(counts, counts[0]).t()
    return PackedSequence(steps[: present.size(0)][present], present.sum(1), order)


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The padded batch, in its first order, and the length of each sequence."""
    data, sizes, _, back = sequence
    steps = sizes.size(0)
    length = steps if total_length is None else total_length
    if length < steps:
        raise ValueError(f"total_length is {length}, but a sequence has {steps} steps")
    present = _below(sizes, sizes[0])
    padded = data.new_full((length, present.shape[1], *data.shape[1:]), padding_value)
    padded[:steps][present] = data
    padded, lengths = padded.transpose(0, 1) if batch_first else padded, present.sum(0)
    if back is None:
        return padded, lengths
    return padded.index_select(0 if batch_first else 1, back), lengths[back]


def pad_sequence(
    sequences: Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stacks sequences, each padded to the length of the longest, in the dtype of the first."""
    listed = list(sequences)
    if not listed:
        raise Error("pad_sequence needs one sequence or more")
    if padding_side not in ("left", "right"):
        raise Error(f"pad_sequence: padding_side is 'left' or 'right', not {padding_side!r}")
    first = listed[0]
    for i, each in enumerate(listed):
        if each.ndim == 0 or each.shape[1:] != first.shape[1:]:
            raise Error(
                "pad_sequence: sequences may differ only in their first dimension, but number "
                f"{i} has the shape {list(each.shape)}, and number 0 has {list(first.shape)}"
            )
    filler = first.new_full((max(map(len, listed)), *first.shape[1:]), padding_value)
    side = 1 if padding_side == "right" else -1
    padded = [cat([each.to(first.dtype), filler[len(each) :]][::side]) for each in listed]
    return stack(padded, 0 if batch_first else 1)


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False
) -> list[Tensor]:
    """Each sequence of a padded batch, at its own length."""
    rows = padded_sequences.unbind(0 if batch_first else 1)
    return [row[:length].clone() for row, length in zip(rows, lengths, strict=True)]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Packs a list of sequences."""
    lengths = [len(each) for each in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """The list of sequences that was packed."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))
