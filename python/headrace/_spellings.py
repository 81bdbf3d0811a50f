"""PyTorch's ways of calling an operator that its schemas cannot say."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import _C
from ._C import Tensor
from ._creation import as_tensor


class _Spelling:
    """What an operator calls when no schema fits. Its docstring and its stub show `signature`."""

    def __init__(self, function: Callable[..., Any], signature: str, summary: str) -> None:
        self._function = function
        self.signature = signature
        self.summary = summary

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            return self._function(*args, **kwargs)
        except TypeError as error:
            if error.__traceback__ is not None and error.__traceback__.tb_next is None:
                return NotImplemented  # The call itself did not fit.
            raise


def extends(*names: str, signature: str, summary: str) -> Callable[[Callable[..., Any]], None]:
    """The function gets the calls that fit no schema, and may return NotImplemented."""

    def extend(function: Callable[..., Any]) -> None:
        for name in names:
            method = name.startswith("Tensor.")
            shown = signature.replace("input: Tensor", "self") if method else signature
            _C.extend(name.removeprefix("Tensor."), method, _Spelling(function, shown, summary))

    return extend


@extends(
    "nonzero",
    "Tensor.nonzero",
    signature="(input: Tensor, *, as_tuple: bool) -> Any",
    summary="With `as_tuple`, a tensor of indices for each dimension.",
)
def _nonzero(input: Tensor, *, as_tuple: bool) -> Any:
    if not isinstance(input, Tensor):
        return NotImplemented
    return _C.functions["atleast_1d"](input).nonzero().unbind(1) if as_tuple else input.nonzero()


@extends(
    "tensordot",
    signature="(a: Tensor, b: Tensor, dims: Sequence[Sequence[int]]) -> Tensor",
    summary="`dims` may hold both lists.",
)
def _tensordot(a: Tensor, b: Tensor, dims: Any, *, out: Tensor | None = None) -> Any:
    pair = dims.tolist() if isinstance(dims, Tensor) else dims
    if not isinstance(pair, (list, tuple)) or len(pair) != 2:
        return NotImplemented
    return _C.functions["tensordot"](a, b, *pair, out=out)


@extends(
    "unflatten",
    "Tensor.unflatten",
    signature="(input: Tensor, dim: int | str, sizes: Sequence[tuple[str, int]]) -> Tensor",
    summary="`sizes` may be pairs of a name and a size.",
)
def _unflatten(input: Tensor, dim: int | str, sizes: Any) -> Any:
    pairs = list(sizes.items()) if isinstance(sizes, dict) else sizes
    if not isinstance(pairs, (list, tuple)) or not pairs:
        return NotImplemented
    if not all(isinstance(pair, (list, tuple)) and len(pair) == 2 for pair in pairs):
        return NotImplemented
    return Tensor.unflatten(input, dim, [size for _, size in pairs], [name for name, _ in pairs])


@extends(
    "sparse_coo_tensor",
    signature="(indices: Any, values: Any, size: Any = None, **options: Any) -> Tensor",
    summary="`indices` and `values` may be lists or arrays.",
)
def _sparse_from_lists(indices: Any, values: Any, size: Any = None, **options: Any) -> Any:
    if isinstance(indices, Tensor) and isinstance(values, Tensor):
        return NotImplemented
    parts = as_tensor(indices), as_tensor(values, dtype=options.get("dtype"))
    return _C.functions["sparse_coo_tensor"](*parts, size, **options)


def _renamed(tensor: Tensor, changes: dict[str, str | None]) -> list[str | None]:
    if missing := changes.keys() - set(tensor.names):
        raise RuntimeError(f"rename: no dimension is named {min(missing)!r} in {tensor.names}")
    return [name and changes.get(name, name) for name in tensor.names]


_RENAMING = {
    "signature": "(input: Tensor, /, **changes: str | None) -> Tensor",
    "summary": "`old=new` changes one name.",
}


@extends("Tensor.rename", **_RENAMING)
def _rename(self: Tensor, /, **changes: str | None) -> Any:
    return self.rename(_renamed(self, changes))


@extends("Tensor.rename_", **_RENAMING)
def _rename_in_place(self: Tensor, /, **changes: str | None) -> Any:
    return self.rename_(_renamed(self, changes))
