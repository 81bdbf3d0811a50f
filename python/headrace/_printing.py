"""A tensor as text, laid out as PyTorch does."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

from . import _C
from ._C import Tensor, dtype

_DEFAULTS: dict[str, Any] = {"precision": 4, "threshold": 1000, "edgeitems": 3, "linewidth": 80}
_PROFILES = {
    "default": _DEFAULTS,
    "short": _DEFAULTS | {"precision": 2, "edgeitems": 2},
    "full": _DEFAULTS | {"threshold": math.inf},
}
_options: dict[str, Any] = _DEFAULTS | {"sci_mode": None}


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Sets how tensors are printed.

    One of more than `threshold` elements shows `edgeitems` at each end of each dimension.
    `profile` is "default", "short" or "full". `sci_mode` forces or forbids exponents.
    """
    if profile is not None and profile not in _PROFILES:
        raise ValueError(f"profile must be 'default', 'short' or 'full', not {profile!r}")
    given = zip(_DEFAULTS, (precision, threshold, edgeitems, linewidth), strict=True)
    _options.update(_PROFILES.get(profile or "", {}), sci_mode=sci_mode)
    _options.update({name: value for name, value in given if value is not None})


def _edges(tensor: Tensor) -> Any:
    """Nested lists, with an Ellipsis for the middle of each long dimension."""
    if tensor.ndim == 0:
        return tensor.item()
    size, edge = len(tensor), _options["edgeitems"]
    shown = [*range(edge), None, *range(size - edge, size)] if size > 2 * edge else range(size)
    return [... if i is None else _edges(tensor[i]) for i in shown]


def _numbers(nested: Any) -> Iterator[Any]:
    if isinstance(nested, list):
        for item in nested:
            yield from _numbers(item)
    elif nested is not ...:
        yield nested


def _float_style(values: list[float]) -> tuple[Callable[[float], str], int]:
    """How to write each of `values`, and the width of their column."""
    ordinary = [value for value in values if math.isfinite(value) and value != 0]
    exponents = _options["sci_mode"] and bool(ordinary)
    if exponents is None and ordinary:
        least, most = min(map(abs, ordinary)), max(map(abs, ordinary))
        exponents = most / least > 1000 or most > 1e8 or least < 1e-4
    whole = not exponents and all(value.is_integer() for value in ordinary)
    spec = "#.0f" if whole else f".{_options['precision']}{'e' if exponents else 'f'}"
    width = max((len(format(value, spec)) for value in ordinary), default=1)
    return lambda value: format(value, spec).rjust(width), width


def _style(values: list[Any], kind: dtype) -> tuple[Callable[[Any], str], int]:
    if kind.is_floating_point:
        return _float_style(values)
    if not kind.is_complex:
        width = max((len(str(value)) for value in values), default=1)
        return lambda value: str(value).rjust(width), width
    real, real_width = _float_style([value.real for value in values])
    imag, imag_width = _float_style([value.imag for value in values])

    def write(value: complex) -> str:
        tail = imag(value.imag).lstrip()
        return f"{real(value.real)}{'' if tail.startswith('-') else '+'}{tail}j"

    return write, real_width + imag_width + 1


def _body(tensor: Tensor, margin: int) -> str:
    if tensor.numel() == 0:
        return "[]"
    nested = _edges(tensor) if tensor.numel() > _options["threshold"] else tensor.tolist()
    write, width = _style(list(_numbers(nested)), tensor.dtype)

    def block(rows: Any, depth: int) -> str:
        if not isinstance(rows, list):
            return "..." if rows is ... else write(rows)
        parts = [block(row, depth + 1) for row in rows]
        if depth == tensor.ndim - 1:
            cells = [" ..." if part == "..." and len(parts) > 1 else part for part in parts]
            count = max(1, (_options["linewidth"] - margin - depth) // (width + 2))
            parts = [", ".join(cells[i : i + count]) for i in range(0, len(cells), count)]
        gap = "," + "\n" * max(1, tensor.ndim - depth - 1) + " " * (margin + depth + 1)
        return f"[{gap.join(parts)}]"

    return block(nested, 0)


def _notes(tensor: Tensor) -> Iterator[str]:
    """What the numbers do not show."""
    default = _C.get_default_dtype()
    implied = (default, default.to_complex(), dtype.int64, dtype.bool)
    if not tensor.is_cpu:
        yield f"device='{tensor.device}'"
    if tensor.is_sparse or (tensor.numel() == 0 and tensor.ndim != 1):
        yield f"size={tuple(tensor.shape)}"
    if tensor.is_sparse:
        yield f"nnz={tensor._nnz()}"
    if tensor.dtype not in (implied if tensor.numel() else [default]):
        yield f"dtype={tensor.dtype}"
    if tensor.is_sparse:
        yield f"layout={tensor.layout}"
    try:
        node = tensor.grad_fn
    except RuntimeError:
        yield "grad_fn=<Invalid>"
    else:
        if node is not None:
            yield f"grad_fn=<{node.name().rpartition('::')[2]}>"
        elif tensor.requires_grad:
            yield "requires_grad=True"
    if tensor.has_names():
        yield f"names={tensor.names}"


def _entries(tensor: Tensor, margin: int) -> str:
    parts = {"indices=tensor(": tensor._indices(), "values=tensor(": tensor._values()}
    texts = (f"{head}{_body(part, margin + len(head))})" for head, part in parts.items())
    return (",\n" + " " * margin).join(texts)


def _text(tensor: Tensor) -> str:
    prefix = "tensor(" if type(tensor) is Tensor else f"{type(tensor).__name__}("
    numbers = tensor.data.rename(None) if tensor.has_names() else tensor.data
    text = prefix + (_entries if tensor.is_sparse else _body)(numbers, len(prefix))
    column = _options["linewidth"] if tensor.is_sparse else len(text) - text.rfind("\n") + 1
    for note in _notes(tensor):
        if column + len(note) + 2 > _options["linewidth"]:
            text += ",\n" + " " * len(prefix) + note
            column = len(prefix) + len(note)
        else:
            text += ", " + note
            column += len(note) + 2
    return text + ")"


def text_of(tensor: Tensor) -> str:
    """An override that prints its arguments must not be called again for that, nor a tracer."""
    text: str = _C.call_untraced(_C.call_plainly, _text, (tensor,), {})
    return text
