"""Whether gradients are recorded, and anomaly mode."""

from __future__ import annotations

import functools
import inspect
import traceback
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

from .. import _C

F = TypeVar("F", bound=Callable[..., Any])


def _resumed_in(enabled: bool, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """The mode holds while the generator runs, and not while its consumer does."""
    resume: Callable[[Any], Any] = generator.send
    given: Any = None
    while True:
        try:
            with _Mode(enabled):
                item = resume(given)
        except StopIteration as end:
            return end.value
        try:
            resume, given = generator.send, (yield item)
        except BaseException as error:
            resume, given = generator.throw, error


class _Mode:
    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._before: list[bool] = []

    def __enter__(self) -> None:
        self._before.append(_C.is_grad_enabled())
        _C.set_grad_enabled(self._enabled)

    def __exit__(self, *exception: object) -> None:
        _C.set_grad_enabled(self._before.pop())

    def __call__(self, function: F, /) -> F:
        enabled = self._enabled

        def generate(*args: Any, **kwargs: Any) -> Any:
            return (yield from _resumed_in(enabled, function(*args, **kwargs)))

        def call(*args: Any, **kwargs: Any) -> Any:
            with _Mode(enabled):
                return function(*args, **kwargs)

        wrapper = generate if inspect.isgeneratorfunction(function) else call
        return cast(F, functools.wraps(function)(wrapper))


class _FixedMode(_Mode):
    _fixed: bool

    def __new__(cls, function: Any = None, /) -> Any:
        return super().__new__(cls) if function is None else cls()(function)

    def __init__(self, function: Any = None, /) -> None:
        super().__init__(self._fixed)


class no_grad(_FixedMode):  # noqa: N801
    """A context manager or decorator under which this thread records no gradients."""

    _fixed = False


class enable_grad(_FixedMode):  # noqa: N801
    """A context manager or decorator under which this thread records gradients."""

    _fixed = True


class inference_mode(_Mode):  # noqa: N801
    """`no_grad`, or `enable_grad` if `mode` is false. Its results are ordinary tensors."""

    def __new__(cls, mode: Any = True) -> Any:
        return cls()(mode) if callable(mode) else super().__new__(cls)

    def __init__(self, mode: Any = True) -> None:
        super().__init__(not mode)


class set_grad_enabled(_Mode):  # noqa: N801
    """Turns this thread's recording on or off at once. As a context manager, it turns it back."""

    def __init__(self, mode: bool) -> None:
        super().__init__(mode)
        self._at_first = _C.is_grad_enabled()
        _C.set_grad_enabled(mode)

    def __enter__(self) -> None:
        self._before.append(self._at_first)
        _C.set_grad_enabled(self._enabled)

    def __call__(self, function: F, /) -> F:
        _C.set_grad_enabled(self._at_first)
        return super().__call__(function)


class detect_anomaly:  # noqa: N801
    """A context manager under which a backward pass raises at the first NaN.

    A pass that raises also warns with the traceback of the forward call behind it. It is slow, and
    holds for all threads.
    """

    def __init__(self, check_nan: bool = True) -> None:
        self._wanted = (True, check_nan)
        self._before = (_C.is_anomaly_enabled(), _C.is_anomaly_check_nan_enabled())

    def __enter__(self) -> None:
        _C.set_detect_anomaly(*self._wanted)

    def __exit__(self, *exception: object) -> None:
        _C.set_detect_anomaly(*self._before)


class set_detect_anomaly(detect_anomaly):  # noqa: N801
    """Turns `detect_anomaly` on or off at once. As a context manager, it turns it back."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        super().__init__(check_nan)
        self._wanted = (mode, check_nan)
        self.__enter__()


def call_site() -> str:
    return "".join(traceback.format_stack()[:-1]).encode(errors="backslashreplace").decode()
