"""The Python side of one worker: how it starts, is seeded and ends."""

from __future__ import annotations

import contextlib
import copy
import faulthandler
import signal
import sys
from collections.abc import Iterator
from typing import Any

from .. import _C, _stateful
from .._peers import is_torch_instance, torch_data
from .._seeding import GlobalGenerators
from .._worker_info import WorkerInfo, publish
from .job import Job

# Until then, multiprocessing's finalizers are the parent's, and must not be run.
_settled = False


def _settle_in_process(index: int, stack_fd: int) -> None:
    global _settled
    # Enabling it again would not take the signals back from a library that has reset them.
    faulthandler.disable()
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
    _settled = True


def finish() -> None:
    """Sends what a worker process has put on a multiprocessing queue, before it ends."""
    if _settled and (util := sys.modules.get("multiprocessing.util")) is not None:
        util._run_finalizers()


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()


class Worker:
    """`kind` is "process", "thread", or "caller" where the loader has no workers."""

    def __init__(self, job: Job, kind: str, index: int, stack_fd: int) -> None:
        # The keys of a sharded pipe's tasks hold the rank already, where they should.
        self._rank = 0 if job.sharded else job.rank
        self._dataset = job.dataset
        self.restores_seeds = kind == "caller" and job.seeded and not job.replicated
        self.seeds_each_task = self.restores_seeds or (kind == "process" and not job.replicated)
        if self.restores_seeds or kind == "process":
            self._generators = GlobalGenerators()
        workers = max(job.options["num_workers"], 1)
        if kind == "process":
            # A process of another's pool has no such file, and is not ours to rearrange.
            if stack_fd >= 0:
                _settle_in_process(index, stack_fd)
            self._generators.seed(job.base_seed + index)
        elif kind == "thread" and job.replicated:
            self._dataset = copy.copy(job.dataset)
        self._shard_torch_datapipe(index, workers, kind, *job.group)
        if kind != "caller":
            info = WorkerInfo(index, workers, job.base_seed + index, self._dataset)
            publish(info, kind == "process")
            if job.worker_init_fn is not None:
                job.worker_init_fn(index)
        self._replicated = job.replicated
        self._shared = kind == "thread" and workers > 1 and not job.replicated
        self._pass: _stateful.Pass | None = None
        self._record = job.records[index] if index < len(job.records) else None
        if self._record is not None and not job.replicated:
            _stateful.load(self._dataset, self._record["state"])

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
        record, self._record, self._pass = self._record, None, None
        self._pass = _stateful.Pass(self._dataset, record)
        return self._pass.iterator

    def save(self, pulled: int, ended: bool) -> dict[str, Any] | None:
        """The record of this worker's dataset. Only those who ask for a state hear of a failure."""
        if self._shared:
            return {"state": None, "error": "threads share the dataset; use worker processes"}
        try:
            if not self._replicated:
                return {"state": _stateful.capture(self._dataset, None)}
            return None if self._pass is None else self._pass.save(pulled, ended)
        except Exception as error:
            return {"state": None, "error": repr(error)}
