"""The switches of cuDNN, as in `torch.backends.cudnn`.

enabled: without it, plain kernels do cuDNN's work. They are slow for convolutions.
allow_tf32: convolutions may round float32 factors to 10 bits. `conv.fp32_precision` is the same.
deterministic: convolutions give the same bits in every run.
benchmark: each new shape of convolution times several plans, and keeps the fastest.

The first two start as True.
"""

import contextlib
import sys
import types
from collections.abc import Iterator

from .. import _C
from ._switch import Precision, Switch

__all__ = [
    "allow_tf32",
    "benchmark",
    "conv",
    "deterministic",
    "enabled",
    "flags",
    "is_available",
    "version",
]
__dir__ = __all__.copy

enabled: bool
allow_tf32: bool
deterministic: bool
benchmark: bool


class _Module(types.ModuleType):
    enabled = Switch("cudnn")
    allow_tf32 = Switch("cudnn_tf32")
    deterministic = Switch("cudnn_deterministic")
    benchmark = Switch("cudnn_benchmark")


class _Convolutions:
    """What convolutions may round."""

    __slots__ = ()

    fp32_precision = Precision("cudnn_tf32")


_module = sys.modules[__name__]
_module.__class__ = _Module
conv = _Convolutions()


def version() -> int | None:
    """Such as 91900 for cuDNN 9.19.0. None without a GPU or without cuDNN."""
    return _C.cudnn_version()


def is_available() -> bool:
    """Whether there is a GPU, and cuDNN for it."""
    return version() is not None


@contextlib.contextmanager
def flags(
    enabled: bool = False,
    benchmark: bool = False,
    *,
    deterministic: bool = False,
    allow_tf32: bool = True,
) -> Iterator[None]:
    """Sets all four switches for a block. As in PyTorch, cuDNN is off unless `enabled` is given."""
    wanted = {
        "enabled": enabled,
        "benchmark": benchmark,
        "deterministic": deterministic,
        "allow_tf32": allow_tf32,
    }
    with contextlib.ExitStack() as undo:
        for name, value in wanted.items():
            undo.callback(setattr, _module, name, getattr(_module, name))
            setattr(_module, name, value)
        yield
