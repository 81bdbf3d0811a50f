"""What a communication hook is given."""

from __future__ import annotations

from .. import _C


class GradBucket:
    """This rank's gradients of some parameters, in one tensor. They are not yet divided."""

    def __init__(self, native: _C.GradBucket) -> None:
        self._native = native

    def index(self) -> int:
        """Its place among the buckets. They are dealt again after the first pass."""
        return self._native.index

    def is_last(self) -> bool:
        """Whether no other bucket follows in this pass."""
        return self._native.is_last

    def buffer(self) -> _C.Tensor:
        """The gradients, one after another."""
        return self._native.buffer

    def set_buffer(self, buffer: _C.Tensor) -> None:
        """Puts another tensor of the same shape in the place of `buffer()`."""
        if buffer.shape != (shape := self._native.buffer.shape):
            raise ValueError(f"the bucket has shape {list(shape)}, not {list(buffer.shape)}")
        self._native.buffer = buffer.contiguous()

    def gradients(self) -> list[_C.Tensor]:
        """A view of the buffer for each parameter."""
        return self._native.gradients()

    def parameters(self) -> list[_C.Tensor]:
        """The parameters whose gradients it holds."""
        return self._native.parameters
