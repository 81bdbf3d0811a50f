"""The tensors that a module registers when they are assigned to it."""

from __future__ import annotations

import copy
from typing import Any, Self

from .._C import Tensor
from .._operators import empty

__all__ = ["Buffer", "Parameter"]
__dir__ = __all__.copy


class _Marked(Tensor):
    # Operators give plain tensors, and do not call into Python to ask.
    __headrace_function__ = None  # type: ignore[assignment]

    @classmethod
    def _of(cls, data: Tensor | None, requires_grad: bool) -> Self:
        if data is None:
            data = empty(0)
        if not isinstance(data, Tensor):
            raise TypeError(f"a {cls.__name__} is made of a tensor, not a {type(data).__name__}")
        return Tensor._make_subclass(cls, data, requires_grad)

    def __repr__(self) -> str:
        return repr(self.detach().requires_grad_(self.requires_grad))


class Parameter(_Marked):
    """A leaf on the memory of `data`, which `Module.parameters` lists."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        return cls._of(data, requires_grad)

    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        pass

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The copy has memory of its own, and no gradient."""
        made = memo[id(self)] = self._of(self.detach().clone(), self.requires_grad)
        vars(made).update(copy.deepcopy(vars(self), memo))
        return made

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class Buffer(_Marked):
    """A tensor on the memory of `data`, which is a module's state but is not trained."""

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Self:
        return cls._of(data, getattr(data, "requires_grad", False))

    def __init__(self, data: Tensor | None = None, *, persistent: bool = True) -> None:
        self.persistent = persistent
