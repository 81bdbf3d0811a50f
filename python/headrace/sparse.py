"""Products and sums of sparse tensors, under the names of `torch.sparse`."""

from ._ops.sparse import addmm, mm, sum  # noqa: F401

# `sum` is not among them, since it would hide Python's own.
__all__ = ["addmm", "mm"]
