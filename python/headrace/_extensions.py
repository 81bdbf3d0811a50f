"""The pipes and transforms that an extension module makes."""

from __future__ import annotations

from typing import NoReturn

from . import _C
from .datapipes._foreign import mark_as_stream
from .datapipes._pipe import DataPipe
from .transforms._step import Setting, Step


class _Unpicklable:
    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"{self!r} was made in C++ and cannot be pickled. Use forked or thread workers."
        )


class NativePipe(_Unpicklable, DataPipe):
    def __init__(self, native: _C.Pipe) -> None:
        self._native = native
        if not native.has_random_access():
            mark_as_stream(self)

    def _build(self) -> _C.Pipe:
        return self._native


class NativeStep(_Unpicklable, Step):
    def __init__(self, native: _C.Transform) -> None:
        self._native = native

    def _transform(self, setting: Setting) -> _C.Transform:
        return self._native

    def __repr__(self) -> str:
        return repr(self._native)
