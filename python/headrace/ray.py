"""A DataLoader whose workers are actors on a Ray cluster. It needs `pip install headrace[ray]`."""

from __future__ import annotations

import contextlib
import os
import pickle
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import ray

from . import _C, _loader
from ._loader.job import Job
from ._loader.worker_count import Auto

__all__ = ["DataLoader"]

T_co = TypeVar("T_co", covariant=True)


class _Worker:
    def start(self, job: bytes, index: int, folder: str) -> bytes:
        # Where the machines share a disk, relative paths then mean the same.
        with contextlib.suppress(OSError):
            os.chdir(folder)
        self._runner = _C.TaskRunner(pickle.loads(job).plan(), index)
        return b""

    def run(self, task: bytes) -> bytes:
        return self._runner.run(task)


class _Line:
    """What the native pool needs of one actor."""

    def __init__(self, actors: Any, job: Any, index: int) -> None:
        self._actor = actors.remote()
        self._reply = self._actor.start.remote(job, index, os.getcwd())

    def send(self, task: bytes) -> None:
        self._reply = self._actor.run.remote(task)

    def poll(self) -> bytes | str | None:
        """The reply, or why the actor was lost, or None if there is no news."""
        if not ray.wait([self._reply], timeout=0.1)[0]:
            return None
        try:
            reply: bytes = ray.get(self._reply)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            return f"{type(error).__name__}: {str(error).strip().splitlines()[0]}"
        return reply

    def stop(self) -> None:
        # Any call would start Ray again.
        if ray.is_initialized():
            ray.kill(self._actor)


class DataLoader(_loader.DataLoader[T_co]):
    """`headrace.DataLoader`, with the same batches and state, whose work runs in Ray actors.

    `num_workers` is the number of actors, and `ray_options` are their options, by default one CPU
    each. Every node must have headrace, and must reach the data by the same paths or URLs. An actor
    that is lost is replaced and its work redone, up to `max_worker_restarts` times. Call
    `ray.init()` first.
    """

    def __init__(
        self,
        *arguments: Any,
        ray_options: Mapping[str, Any] | None = None,
        max_worker_restarts: int = 100,
        **options: Any,
    ) -> None:
        self.ray_options = {"num_cpus": 1, **(ray_options or {})}
        super().__init__(*arguments, max_worker_restarts=max_worker_restarts, **options)
        if isinstance(self.num_workers, Auto):
            raise ValueError("num_workers is the number of actors, and cannot be 'auto'")
        if self.num_workers < 1:
            raise ValueError("num_workers is the number of actors, and must be at least 1")

    def _starter(self, job: Job) -> Any:
        if not ray.is_initialized():
            raise RuntimeError("call ray.init() before iterating a headrace.ray.DataLoader")
        # The pool replaces an actor itself, since it has to be told its job again.
        actors = ray.remote(**{**self.ray_options, "max_restarts": 0})(_Worker)

        def open_pool() -> Callable[[int], _Line]:
            shared = ray.put(ray.cloudpickle.dumps(job))
            return lambda index: _Line(actors, shared, index)

        return _C.relay_pools(open_pool)

    def explain(self) -> str:
        """Which stages are order and which are work, and where the work runs."""
        job = self._job()
        return job.plan(self._starter(job)).explain()


__dir__ = __all__.copy
