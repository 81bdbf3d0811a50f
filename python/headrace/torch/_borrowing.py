"""Lets a module that stands in for PyTorch's or torchvision's give the names that it lacks."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any


def borrower(ours: str, theirs: str, **stand_ins: Any) -> Callable[[str], Any]:
    """A `__getattr__` for the module `ours`, which imports `theirs` only when it is needed.

    `stand_ins` serve where that is not installed.
    """

    def borrow(name: str) -> Any:
        missing = f"module {ours!r} has no attribute {name!r}"
        if name.startswith("_"):
            raise AttributeError(missing)
        try:
            module = importlib.import_module(theirs)
        except ModuleNotFoundError as error:
            if name in stand_ins:
                return stand_ins[name]
            raise AttributeError(f"{missing}, and cannot take it from {theirs}: {error}") from None
        if not hasattr(module, name):
            raise AttributeError(f"{missing}, nor has {theirs}")
        return getattr(module, name)

    return borrow
