"""The names of things in graphs and in generated code."""

from __future__ import annotations

import builtins
import keyword
import sys
import types
import typing
import unicodedata
from typing import Any

from .. import _C

_PUBLIC = {"_operator": "operator", "headrace._operators": "headrace"}
_PUBLIC |= {"headrace._ops.nn": "headrace.nn.functional"}


def is_identifier(text: str) -> bool:
    """Whether `text` may stand in code as it is, and then means itself."""
    stable = text.isidentifier() and unicodedata.normalize("NFKC", text) == text
    return stable and not keyword.iskeyword(text) and text != "__debug__"


def node_name(wanted: str) -> str:
    """A name that hides nothing of Python's. The graph makes it unique."""
    taken = keyword.iskeyword(wanted) or hasattr(builtins, wanted) or wanted == "self"
    return f"{wanted}_1" if taken else wanted


def public_path(function: Any) -> str | None:
    """The dotted name under which a function of headrace, math or operator can be found."""
    module = str(getattr(function, "__module__", ""))
    module = _PUBLIC.get(module, module.replace("._ops.", "."))
    path = f"{module}.{getattr(function, '__qualname__', '')}"
    first, *rest = path.split(".")
    if first not in ("headrace", "math", "operator") or not all(map(is_identifier, rest)):
        return None
    found: Any = sys.modules[first]
    for name in rest:
        found = getattr(found, name, None)
    return path if found is function else None


def describe(thing: Any) -> str:
    """How a graph prints a target or an argument that only Python knows."""
    if callable(thing) and hasattr(thing, "__name__"):
        return public_path(thing) or str(thing.__name__)
    text = repr(thing)
    return text if len(text) <= 60 and "\n" not in text else f"<{type(thing).__name__}>"


def signature_text(annotation: Any) -> str:
    """A type as a graph writes it. What a graph has no word for is Any."""
    if annotation is None or annotation is type(None):
        return "None"
    if annotation in (_C.Tensor, bool, int, float, str):
        return str(annotation.__name__)
    origin, given = typing.get_origin(annotation), typing.get_args(annotation)
    parts = [signature_text(part) for part in given]
    if origin in (typing.Union, types.UnionType) and len(parts) == 2 and "None" in parts:
        parts.remove("None")
        return f"Optional[{parts[0]}]"
    if origin is list and len(parts) == 1:
        return f"List[{parts[0]}]"
    if origin is tuple and parts and ... not in given:
        return f"Tuple[{', '.join(parts)}]"
    if origin is dict and len(parts) == 2 and parts[0] in ("str", "int"):
        return f"Dict[{parts[0]}, {parts[1]}]"
    return "Any"
