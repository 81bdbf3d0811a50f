"""The native functions of the modules that have their own. Their stubs are generated."""

from typing import Any

from .. import _C


def functions_of(module: str) -> dict[str, Any]:
    """By their names in `module`, which is "" for headrace itself."""
    names = ((name.rpartition("."), function) for name, function in _C.functions.items())
    return {name: function for (place, _, name), function in names if place == module}
