"""Remote calls, and references to what they leave on other workers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, NoReturn, TypeVar

from ... import _C
from ...futures import Future
from . import _registry
from ._worker import WorkerInfo, agent

_T = TypeVar("_T")
_To = str | int | WorkerInfo
_Function = Callable[..., Any] | str
_Args = Iterable[Any] | None
_Kwargs = Mapping[str, Any] | None


def _seconds(timeout: float | None) -> float | None:
    return None if timeout == -1 else timeout


def _call(
    to: _To, func: _Function, args: _Args, kwargs: _Kwargs, timeout: float | None
) -> tuple[str, str, Any, Any, float | None]:
    if isinstance(to, WorkerInfo):
        to = to.name
    elif isinstance(to, int):
        to = agent().info(to)[0]
    elif not isinstance(to, str):
        raise TypeError(f"to must be a worker's name, rank or WorkerInfo, not {type(to).__name__}")
    if args is not None and not isinstance(args, tuple | list):
        raise TypeError(f"args must be a tuple, not {type(args).__name__}. Write args=(x,).")
    if kwargs and not all(isinstance(key, str) for key in kwargs):
        raise TypeError("the keys of kwargs must be strings")
    return to, _registry.name_of(func), tuple(args or ()), dict(kwargs or ()), _seconds(timeout)


def rpc_sync(
    to: _To, func: _Function, args: _Args = None, kwargs: _Kwargs = None, timeout: float = -1.0
) -> Any:
    """The result of the registered `func` on the worker `to`. A `timeout` of -1 is the job's."""
    return agent().rpc_sync(*_call(to, func, args, kwargs, timeout))


def rpc_async(
    to: _To, func: _Function, args: _Args = None, kwargs: _Kwargs = None, timeout: float = -1.0
) -> Future[Any]:
    """A future of what `rpc_sync` would give. The arguments are copied before it returns."""
    future: Future[Any] = agent().rpc_async(*_call(to, func, args, kwargs, timeout))
    return future


def remote(
    to: _To, func: _Function, args: _Args = None, kwargs: _Kwargs = None, timeout: float = -1.0
) -> RRef[Any]:
    """Starts `func` on the worker `to`, and gives a reference to its result, which stays there."""
    reference: RRef[Any] = agent().remote(*_call(to, func, args, kwargs, timeout))
    return reference


class RRef(Generic[_T]):
    """A value that its owner keeps while any living worker refers to it. `RRef(x)` owns `x`."""

    __slots__ = ("__weakref__", "_headrace_object")

    def __init__(self, value: _T, type_hint: object = None) -> None:
        self._headrace_object = agent().keep(value)

    def owner(self) -> WorkerInfo:
        """The worker that keeps the value."""
        return WorkerInfo(*_C.rref_owner(self._headrace_object))

    def owner_name(self) -> str:
        """The name of the worker that keeps the value."""
        return self.owner().name

    def is_owner(self) -> bool:
        """Whether this worker keeps the value."""
        return _C.rref_is_owner(self._headrace_object)

    def to_here(self, timeout: float = -1.0) -> _T:
        """A copy of the value, or on the owner the value itself. It raises what making it did."""
        value: _T = _C.rref_value(self._headrace_object, False, _seconds(timeout))
        return value

    def local_value(self) -> _T:
        """The value itself, once it is made. Only the owner may ask."""
        value: _T = _C.rref_value(self._headrace_object, True, None)
        return value

    def rpc_sync(self, timeout: float = -1.0) -> Any:
        """`rref.rpc_sync().f(x)` calls the value's registered method `f` on the owner."""
        return _Methods(self, rpc_sync, timeout)

    def rpc_async(self, timeout: float = -1.0) -> Any:
        """`rref.rpc_async().f(x)` starts the value's method `f`, and gives its future."""
        return _Methods(self, rpc_async, timeout)

    def remote(self, timeout: float = -1.0) -> Any:
        """`rref.remote().f(x)` starts the value's method `f`, and gives an RRef to the result."""
        return _Methods(self, remote, timeout)

    def __copy__(self) -> RRef[_T]:
        return self

    def __deepcopy__(self, memo: object) -> RRef[_T]:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("an RRef cannot be pickled. Pass it in a remote call.")


def wrap_reference(handle: object) -> RRef[Any]:
    reference: RRef[Any] = RRef.__new__(RRef)
    reference._headrace_object = handle
    return reference


class _Methods:
    def __init__(self, reference: RRef[Any], start: Callable[..., Any], timeout: float) -> None:
        self._parts = reference, start, timeout

    def __getattr__(self, name: str) -> Callable[..., Any]:
        reference, start, timeout = self._parts
        return lambda *args, **kwargs: start(
            reference.owner(), _registry.METHOD, (reference, name, *args), kwargs, timeout
        )
