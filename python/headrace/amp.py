"""Mixed precision, under the names of `torch.amp`."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

from . import _C
from ._grad_scaler import GradScaler

__all__ = [
    "GradScaler",
    "autocast",
    "custom_bwd",
    "custom_fwd",
    "get_autocast_dtype",
    "is_autocast_enabled",
]
__dir__ = __all__.copy

_F = TypeVar("_F", bound=Callable[..., Any])

_USUAL = {"cpu": _C.dtype.bfloat16, "cuda": _C.dtype.float16}


class _Entered(threading.local):
    """What each `with` of this thread has to put back."""

    def __init__(self) -> None:
        self.before: list[_C.dtype | None] = []


_entered = _Entered()


def _is_gpu(device_type: str) -> bool:
    if not isinstance(device_type, str):
        raise ValueError(f"device_type must be a string such as 'cuda', not {device_type!r}")
    if device_type not in _USUAL:
        raise RuntimeError(f"there is no autocast for the device type {device_type!r}")
    return device_type == "cuda"


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Whether this thread is under `autocast` for such devices."""
    return _C.autocast_dtype(_is_gpu(device_type)) is not None


def get_autocast_dtype(device_type: str) -> _C.dtype:
    """The 16-bit dtype of this thread's `autocast`, or outside one its default."""
    return _C.autocast_dtype(_is_gpu(device_type)) or _USUAL[device_type]


class autocast:  # noqa: N801
    """A context manager or decorator for this thread's mixed precision, on "cpu" or "cuda".

    Products and convolutions give `dtype`, by default bfloat16 on the CPU and float16 on a GPU, and
    the operators that need it compute in float32. Nothing is cached, whatever `cache_enabled` says.
    """

    def __init__(
        self,
        device_type: str,
        dtype: _C.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        # For any other type of device it is off already.
        self._gpu = _is_gpu(device_type) if enabled or device_type in _USUAL else None
        if enabled and dtype not in (None, *_USUAL.values()):
            raise ValueError(f"autocast takes bfloat16 or float16, not {dtype!r}")
        self._dtype = (dtype or get_autocast_dtype(device_type)) if enabled else None

    def __enter__(self) -> Self:
        if self._gpu is not None:
            _entered.before.append(_C.autocast_dtype(self._gpu))
            _C.set_autocast_dtype(self._dtype, self._gpu)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._gpu is not None:
            _C.set_autocast_dtype(_entered.before.pop(), self._gpu)

    def __call__(self, function: _F, /) -> _F:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        return cast(_F, call)


def _cast(value: Any, device_type: str, dtype: _C.dtype) -> Any:
    if isinstance(value, _C.Tensor):
        applies = value.is_floating_point() and value.device.type == device_type
        return value.to(dtype) if applies and value.dtype != _C.dtype.float64 else value
    if type(value) is dict:
        return {key: _cast(item, device_type, dtype) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_cast(item, device_type, dtype) for item in value)
    return value


def custom_fwd(
    fwd: Callable[..., Any] | None = None,
    *,
    device_type: str,
    cast_inputs: _C.dtype | None = None,
) -> Callable[..., Any]:
    """For the `forward(ctx, ...)` of an `autograd.Function` whose `backward` has `custom_bwd`.

    With `cast_inputs`, under autocast its floating tensors are converted, and it runs without.
    """
    gpu = _is_gpu(device_type)
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    @functools.wraps(fwd)
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        low = _C.autocast_dtype(gpu)
        ctx._autocast_dtype = low if cast_inputs is None else None
        if low is None or cast_inputs is None:
            return fwd(ctx, *args, **kwargs)
        args, kwargs = _cast((args, kwargs), device_type, cast_inputs)
        with autocast(device_type, enabled=False):
            return fwd(ctx, *args, **kwargs)

    return forward


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str) -> Callable[..., Any]:
    """Has the `backward` of an `autograd.Function` run under the autocast of its `custom_fwd`."""
    _is_gpu(device_type)
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *gradients: Any) -> Any:
        with autocast(device_type, ctx._autocast_dtype, ctx._autocast_dtype is not None):
            return bwd(ctx, *gradients)

    return backward
