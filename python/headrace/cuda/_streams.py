"""Streams and events."""

from __future__ import annotations

from .. import _C, _places
from .._places import Gpu, gpu_index
from ._devices import place_of


class Stream:
    """A queue of work on one GPU. A negative `priority` is the high one."""

    __module__ = "headrace.cuda"

    def __init__(self, device: Gpu = None, priority: int = 0) -> None:
        self._native = _C.CudaStream(gpu_index(device), priority)
        self._entered: list[stream] = []

    @property
    def device(self) -> _places.device:
        """Its GPU."""
        return place_of(self._native.device)

    @property
    def cuda_stream(self) -> int:
        """Its `cudaStream_t`, for another library."""
        return self._native.handle

    @property
    def priority(self) -> int:
        """-1 for a stream that was made with the high priority, and else 0."""
        return self._native.priority

    def query(self) -> bool:
        """Whether all its work is done."""
        return self._native.query()

    def synchronize(self) -> None:
        """Waits for all its work."""
        self._native.synchronize()

    def wait_event(self, event: Event) -> None:
        """Has its later work wait for `event`."""
        self._native.wait_event(_native_event(event))

    def wait_stream(self, stream: Stream) -> None:
        """Has its later work wait for the work that `stream` has now."""
        self._native.wait_stream(native_stream(stream))

    def record_event(self, event: Event | None = None) -> Event:
        """Records `event` or a new one at this point, and returns it."""
        event = Event() if event is None else event
        _native_event(event).record(self._native)
        return event

    def __enter__(self) -> Stream:
        scope = stream(self)
        scope.__enter__()
        self._entered.append(scope)
        return self

    def __exit__(self, *exception: object) -> None:
        self._entered.pop().__exit__()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"<headrace.cuda.Stream device={self.device} cuda_stream={self.cuda_stream:#x}>"

    def _key(self) -> tuple[int, int]:
        return self._native.device, self._native.handle


class ExternalStream(Stream):
    """Another library's `cudaStream_t`, which must outlive the tensors that are used on it."""

    __module__ = "headrace.cuda"

    def __init__(self, stream_ptr: int, device: Gpu = None) -> None:
        self._native = _C.cuda_stream_at(gpu_index(device), stream_ptr)
        self._entered = []


class Event:
    """A point in a stream. A thread that waits for a `blocking` one sleeps, and does not spin."""

    __module__ = "headrace.cuda"

    def __init__(self, enable_timing: bool = False, blocking: bool = False) -> None:
        self._native = _C.CudaEvent(bool(enable_timing), bool(blocking))

    @property
    def device(self) -> _places.device | None:
        """Its GPU, once it has been recorded."""
        return place_of(self._native.device) if self._native.handle else None

    @property
    def cuda_event(self) -> int:
        """Its `cudaEvent_t`, or 0 until it has been recorded."""
        return self._native.handle

    def record(self, stream: Stream | None = None) -> None:
        """Marks the point that `stream`, or the current one, has now been given work up to."""
        self._native.record(native_stream(stream or current_stream()))

    def wait(self, stream: Stream | None = None) -> None:
        """Has the later work of `stream`, or of the current one, wait for it."""
        native_stream(stream or current_stream()).wait_event(self._native)

    def query(self) -> bool:
        """Whether it has passed, or was never recorded."""
        return self._native.query()

    def synchronize(self) -> None:
        """Waits until it has passed."""
        self._native.synchronize()

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds between two events that have passed. Both need `enable_timing`."""
        return self._native.elapsed_time(_native_event(end_event))


def native_stream(stream: object) -> _C.CudaStream:
    if not isinstance(stream, Stream):
        raise TypeError(f"expected a headrace.cuda.Stream, found a {type(stream).__name__}")
    return stream._native


def _native_event(event: object) -> _C.CudaEvent:
    if not isinstance(event, Event):
        raise TypeError(f"expected a headrace.cuda.Event, found a {type(event).__name__}")
    return event._native


def _wrapped(native: _C.CudaStream) -> Stream:
    made = Stream.__new__(Stream)
    made._native, made._entered = native, []
    return made


def current_stream(device: Gpu = None) -> Stream:
    """The stream that this thread's work on a GPU goes to."""
    return _wrapped(_C.cuda_current_stream(gpu_index(device)))


def default_stream(device: Gpu = None) -> Stream:
    """The stream that every thread starts with."""
    return _wrapped(_C.cuda_stream_at(gpu_index(device), 0))


def set_stream(stream: Stream | None) -> None:
    """Makes `stream` and its GPU this thread's current ones. None changes nothing."""
    if stream is not None:
        _C.cuda_set_stream(native_stream(stream))


class stream:  # noqa: N801
    """`set_stream` inside a `with`."""

    def __init__(self, stream: Stream | None) -> None:
        self._native = None if stream is None else native_stream(stream)
        self._before: list[tuple[int, _C.CudaStream]] = []

    def __enter__(self) -> None:
        if self._native is not None:
            before = _C.cuda_checked_device(-1), _C.cuda_current_stream(self._native.device)
            _C.cuda_set_stream(self._native)
            self._before.append(before)

    def __exit__(self, *exception: object) -> None:
        if self._native is not None:
            device, native = self._before.pop()
            _C.cuda_set_stream(native)
            _C.cuda_exchange_device(device)
