"""The stage that turns bytes into values."""

from __future__ import annotations

from .. import _C
from ._stages import _Stage


class Decoder(_Stage):
    """Decodes the fields of dicts, or `(path, stream)` pairs, by their extensions."""

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return _C.decode(pipe)
