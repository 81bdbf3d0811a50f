"""Takes over a method of all modules, for one thread. While nobody traces, it costs nothing."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from ..nn._module import Module

_lock = threading.Lock()
_handlers = threading.local()
# For each method that is taken over: what Module itself had, and how many blocks are open.
_open: dict[str, tuple[Any, int]] = {}


def _stand_in(name: str) -> Callable[..., Any]:
    original = getattr(Module, name)

    def method(module: Module, /, *args: Any, **kwargs: Any) -> Any:
        handler = vars(_handlers).get(name)
        if handler is None:
            return original(module, *args, **kwargs)
        return handler(original, module, *args, **kwargs)

    return method


def is_intercepted(name: str) -> bool:
    """For this thread."""
    return name in _open and vars(_handlers).get(name) is not None


@contextlib.contextmanager
def intercepted(name: str, handler: Callable[..., Any]) -> Iterator[None]:
    """This thread's calls of the method go to `handler(original, module, ...)`."""
    with _lock:
        own, count = _open.get(name, (vars(Module).get(name), 0))
        if count == 0:
            setattr(Module, name, _stand_in(name))
        _open[name] = own, count + 1
    outer = vars(_handlers).get(name)
    vars(_handlers)[name] = handler
    try:
        yield
    finally:
        vars(_handlers)[name] = outer
        with _lock:
            own, count = _open.pop(name)
            if count > 1:
                _open[name] = own, count - 1
            elif own is None:
                delattr(Module, name)
            else:
                setattr(Module, name, own)
