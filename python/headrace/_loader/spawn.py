"""Starts the workers' template by spawn or forkserver, and sends it the job."""

from __future__ import annotations

import importlib
import io
import mmap
import os
import pickle
import sys
import types
from multiprocessing import reduction
from typing import Any

from .. import _C
from .._pickling import by_value_pickler
from .job import Job


def _reduce(thing: Any) -> Any:
    """multiprocessing's own rules, which pass on queues, locks and shared tensors."""
    reducer = reduction.ForkingPickler._extra_reducers.get(type(thing))  # type: ignore[attr-defined]
    # PyTorch's would move every tensor into /dev/shm, which may be tiny.
    private = type(thing).__module__.startswith("torch") and hasattr(thing, "is_shared")
    if reducer is None or (private and not thing.is_shared()):
        return NotImplemented
    return reducer(thing)


def _is_interactive() -> bool:
    """What a notebook or `python -c` defines cannot be imported by name."""
    return not hasattr(sys.modules["__main__"], "__file__")


class _ByName(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        in_main = isinstance(thing, type | types.FunctionType) and thing.__module__ == "__main__"
        if in_main and _is_interactive():
            raise pickle.PicklingError(f"{thing.__qualname__} is not defined in a file")
        return _reduce(thing)


def dumps(job: Job) -> bytes:
    file = io.BytesIO()
    try:
        _ByName(file, protocol=5).dump(job)
        return file.getvalue()
    except (pickle.PicklingError, AttributeError, TypeError) as failure:
        # The last is for a module, a dict's view and the like, which cloudpickle can send.
        if isinstance(failure, TypeError) and not _is_interactive():
            raise
        pickler = by_value_pickler(failure)

    class ByValue(pickler):  # type: ignore[misc, valid-type]
        def reducer_override(self, thing: Any) -> Any:
            found = super().reducer_override(thing)
            return _reduce(thing) if found is NotImplemented else found

    file = io.BytesIO()
    ByValue(file, protocol=5).dump(job)
    return file.getvalue()


class _Parcel:
    """Pickles the job while multiprocessing is starting a process, the only time its queues can be.

    It travels in a file: a large write to the new process's pipe blocks for ever if that dies.
    """

    def __init__(self, job: Job, socket: int, file: io.BufferedRandom) -> None:
        self._job, self._socket, self._file = job, socket, file

    def __reduce__(self) -> tuple[Any, ...]:
        self._file.write(dumps(self._job))
        self._file.flush()
        return tuple, ([reduction.DupFd(self._socket), reduction.DupFd(self._file.fileno())],)


def _serve(parcel: Any, owner: int, preload: list[str]) -> None:
    socket, file = (handle.detach() for handle in parcel)
    os.set_inheritable(socket, False)
    pickled = mmap.mmap(file, 0, prot=mmap.PROT_READ)
    os.close(file)
    for name in preload:
        importlib.import_module(name)
    _C.serve_as_template(socket, owner, lambda: pickle.loads(pickled).plan())
    # Tearing down the interpreter would only keep the loader waiting.
    os._exit(0)


class Starter:
    def __init__(self, context: Any, job: Job) -> None:
        self._context = context
        self._job = job

    def start(self, socket: int) -> int:
        # Imported once in the template, and not in each worker.
        preload = [name for name in ("numpy.random", "torch") if name in sys.modules]
        with open(os.memfd_create("headrace-job"), "r+b") as file:
            arguments = (_Parcel(self._job, socket, file), os.getpid(), preload)
            self._process = self._context.Process(target=_serve, args=arguments, daemon=True)
            self._process.start()
        return int(self._process.pid)

    def reap(self) -> bool:
        if self._process.exitcode is None:
            return False
        self._process.close()
        return True
