"""The Python side of one worker: what it knows of itself, and how it starts and ends."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import faulthandler
import signal
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _C
from ._peers import is_torch_instance, torch_data
from ._seeding import GlobalGenerators

if TYPE_CHECKING:
    from ._job import Job


@dataclasses.dataclass(frozen=True)
class WorkerInfo:
    """A worker's number, their count, its seed, and its own replica of the dataset."""

    id: int
    num_workers: int
    seed: int
    dataset: Any


_of_thread = threading.local()
_of_process: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """Describes the worker that calls it, ours or PyTorch's. None outside a worker."""
    info: WorkerInfo | None = getattr(_of_thread, "info", _of_process)
    theirs = torch_data("get_worker_info")
    return info if theirs is None else theirs() or info


@contextlib.contextmanager
def outside_any_worker() -> Iterator[None]:
    """Has both libraries' `get_worker_info` answer None, so that no dataset splits itself."""
    module = sys.modules.get("torch.utils.data._utils.worker")
    hidden = [(vars(_of_thread), "info"), (vars(_of_thread), "torch_info")]
    hidden += [(vars(module), "_worker_info")] if module else []
    saved = [(scope, name, scope[name]) for scope, name in hidden if name in scope]
    for scope, name in hidden:
        scope[name] = None
    try:
        yield
    finally:
        for scope, name in hidden[:2]:
            del scope[name]
        for scope, name, value in saved:
            scope[name] = value


def _torch_answer() -> Any:
    scope = globals()
    return getattr(scope["_headrace_thread"], "torch_info", scope["_worker_info"])


def _publish(info: WorkerInfo, in_process: bool) -> None:
    global _of_process
    module: Any = sys.modules.get("torch.utils.data._utils.worker")
    theirs = module and module.WorkerInfo(**vars(info))
    if in_process:
        vars(_of_thread).clear()
        _of_process = info
        if module:
            module._worker_info = theirs
        return
    _of_thread.info, _of_thread.torch_info = info, theirs
    if module:
        # PyTorch's answer is one global, and datasets have imported the function by name. Left so,
        # each thread would read the whole of a dataset that splits itself.
        module._headrace_thread = _of_thread
        module.get_worker_info.__code__ = _torch_answer.__code__


def _settle_in_process(index: int, stack_fd: int) -> None:
    faulthandler.enable(stack_fd)
    faulthandler.register(_C.stack_signal(), stack_fd, all_threads=True)
    signal.set_wakeup_fd(-1)
    if (torch := sys.modules.get("torch")) is not None:
        # The parent's OpenMP threads are not here, and the workers already fill the cores.
        torch.set_num_threads(1)
    if (process := sys.modules.get("multiprocessing.process")) is not None:
        # What multiprocessing does in its own children, so that queues, locks and managers in a
        # dataset work. Unlike those, this process may start others.
        vars(process)["_children"] = set()
        process.current_process()._config["daemon"] = False
        process.current_process().name = f"headrace-worker-{index}"
    if (util := sys.modules.get("multiprocessing.util")) is not None:
        util._finalizer_registry.clear()
        util._run_after_forkers()


def finish() -> None:
    """Sends what a worker process has put on a multiprocessing queue, before it ends."""
    if _of_process is not None and (util := sys.modules.get("multiprocessing.util")) is not None:
        util._run_finalizers()


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()


class Worker:
    """`kind` is "process", "thread", or "caller" where the loader has no workers."""

    def __init__(self, job: Job, kind: str, index: int, stack_fd: int) -> None:
        self._rank = job.rank
        self._dataset = job.dataset
        self.restores_seeds = kind == "caller" and job.seeded and not job.replicated
        self.seeds_each_task = self.restores_seeds or (kind == "process" and not job.replicated)
        if self.restores_seeds or kind == "process":
            self._generators = GlobalGenerators()
        workers = max(job.options["num_workers"], 1)
        if kind == "process":
            _settle_in_process(index, stack_fd)
            self._generators.seed(job.base_seed + index)
        elif kind == "thread" and job.replicated:
            self._dataset = copy.copy(job.dataset)
        self._shard_torch_datapipe(index, workers, kind, *job.group)
        if kind != "caller":
            info = WorkerInfo(index, workers, job.base_seed + index, self._dataset)
            _publish(info, kind == "process")
            if job.worker_init_fn is not None:
                job.worker_init_fn(index)

    def _shard_torch_datapipe(
        self, index: int, workers: int, kind: str, rank: int, world: int
    ) -> None:
        if not is_torch_instance(self._dataset, "IterDataPipe"):
            return
        if kind == "thread":
            self._dataset = copy.deepcopy(self._dataset)
        settings = torch_data("graph_settings")
        settings.apply_sharding(self._dataset, workers * world, index * world + rank)

    def seed(self, key: int) -> None:
        if self.restores_seeds:
            self._generators.save()
        self._generators.seed(_C.fold(key, self._rank))

    def restore(self) -> None:
        self._generators.restore()

    def open_replica(self, epoch_key: int) -> Iterator[Any]:
        if is_torch_instance(self._dataset, "IterDataPipe"):
            # Every replica must shuffle alike for their shards to be disjoint.
            shared = sys.modules["torch"].Generator().manual_seed(epoch_key)
            torch_data("graph_settings").apply_random_seed(self._dataset, shared)
        replica: Iterator[Any] = iter(self._dataset)
        return replica
