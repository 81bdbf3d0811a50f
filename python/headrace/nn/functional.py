"""The layers as functions, under the names of `torch.nn.functional`."""

from typing import Any

from .._ops.nn import *  # noqa: F403
from . import _spellings  # noqa: F401


def __getattr__(name: str) -> Any:
    if "pool" not in name:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return None
