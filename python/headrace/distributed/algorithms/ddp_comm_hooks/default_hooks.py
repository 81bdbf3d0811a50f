"""Hooks that average a bucket. Their state is a process group, or None for the whole job."""

from __future__ import annotations

from .... import _C
from ....futures import Future
from ..._bucket import GradBucket
from ..._groups import ProcessGroup, native_of

__all__ = ["allreduce_hook", "bf16_compress_hook", "fp16_compress_hook"]
__dir__ = __all__.copy


def _average(group: ProcessGroup | None, bucket: GradBucket, dtype: _C.dtype) -> Future[_C.Tensor]:
    buffer = bucket.buffer()
    return _C.average_as(native_of(group), buffer, buffer.new_empty(0, dtype=dtype))


def allreduce_hook(process_group: ProcessGroup | None, bucket: GradBucket) -> Future[_C.Tensor]:
    """Averages the gradients, as happens without a hook."""
    return _average(process_group, bucket, bucket.buffer().dtype)


def fp16_compress_hook(process_group: ProcessGroup | None, bucket: GradBucket) -> Future[_C.Tensor]:
    """Averages the gradients as float16."""
    return _average(process_group, bucket, _C.dtype.float16)


def bf16_compress_hook(process_group: ProcessGroup | None, bucket: GradBucket) -> Future[_C.Tensor]:
    """Averages the gradients as bfloat16."""
    return _average(process_group, bucket, _C.dtype.bfloat16)
