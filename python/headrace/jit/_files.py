"""Saved graphs. docs/reference/deployment.md has the format."""

from __future__ import annotations

import os
from typing import IO, Any

from .. import _C, _paths, _places
from .._errors import DataError
from .._saving import bytes_in, is_path, name_of_file
from ._module import ScriptModule


def save(m: ScriptModule, f: _paths.Path | IO[bytes]) -> None:
    """Writes a traced module as one file, which at a path appears whole or not at all."""
    if not isinstance(m, ScriptModule):
        raise TypeError(f"a {type(m).__name__} has no graph to save: trace it first")
    # A layer of the module may be called "save".
    ScriptModule.save(m, f)


def load(
    f: _paths.Path | IO[bytes], map_location: _places.device | str | None = None
) -> ScriptModule:
    """The module that `save` wrote, with its tensors on the CPU or else at `map_location`."""
    file: Any = f
    name = name_of_file(f)
    if is_path(f, "read"):
        core = _C.load_graph(_paths.encode_all(file)[0])
    else:
        core = _C.load_graph_bytes(bytes_in(file), os.fsencode(name))
    try:
        module = ScriptModule(core)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise DataError(f"{name!r} is damaged: no module can hold it ({error}).") from None
    return module if map_location is None else module.to(map_location)
