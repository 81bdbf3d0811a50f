"""What headrace.DataLoader and headrace.torch.DataLoader share: everything but their `__init__`."""

from __future__ import annotations

import atexit
import copy
import operator
import os
import sys
import weakref
from collections.abc import Callable
from typing import Any, Self

from .. import _C, _collate, _errors, _paths, _samples
from .._dataset import is_iterable_dataset
from .._peers import (
    is_torch_instance,
    number_of_rank_zero,
    process_group,
    rank_and_world,
    torch_data,
)
from .._sampler import as_seed, count_batches, draw_seed
from ..datapipes._foreign import shuffles
from ..datapipes._pipe import DataPipe, length_of, native_of
from . import lightning, placing, samplers, worker_count
from .epoch_run import EpochRun
from .epochs import tell_epoch
from .iterator import Iterator, TrailedIterator
from .job import Job
from .keys import keys_of, sampling_of
from .progress import Progress
from .sampling import Sampling

# Seconds without a batch, and with no timeout, before a warning.
STALL_WARNING = 60.0
# False only in order to measure what timing costs.
TIMED = True

_open: weakref.WeakSet[LoaderBase] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for loader in list(_open):
        loader.close()


def _load_withheld_states() -> None:
    for loader, state in lightning.withheld_states():
        try:
            if isinstance(loader, LoaderBase):
                loader._load(state, any_rank=True)
        except _errors.DataError as error:
            # Between epochs, Lightning lets a run go on with other data.
            _errors.warn(f"the loader starts from its first epoch, since {error}")


class LoaderBase:
    """The methods of a loader. A subclass sets PyTorch's arguments, then calls `_configure`."""

    dataset: Any
    batch_size: int | None
    sampler: Any
    batch_sampler: Any
    num_workers: int
    collate_fn: Any
    pin_memory: bool
    drop_last: bool
    timeout: float
    worker_init_fn: Any
    multiprocessing_context: Any
    generator: Any
    prefetch_factor: int | None
    persistent_workers: bool
    in_order: bool
    _is_torch_loader = False
    # Set where a trainer may rebuild a stock loader midway, which must find the same order.
    _orders_like_stock = False

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "num_workers":
            value = worker_count.count_of(value, getattr(self, "dataset", None))
        super().__setattr__(name, value)

    def _configure(
        self,
        seed: int | None,
        output: str,
        worker_type: str,
        join_timeout: float,
        max_worker_restarts: int,
        on_error: str | Callable[[BaseException], str],
        max_error_share: float,
        device: Any,
    ) -> None:
        if seed is not None and self.generator is not None:
            raise ValueError("seed and generator exclude each other")
        self.seed = None if seed is None else operator.index(seed)
        self.output = output
        self.worker_type = worker_type
        self.join_timeout = join_timeout
        self.max_worker_restarts = max_worker_restarts
        self.on_error = on_error
        self.max_error_share = max_error_share
        self.device = device
        self._progress = Progress()
        self._checked_ranks = False
        self._driver: tuple[int, _C.Driver] | None = None
        _C.check_options(self._options(), output)
        if isinstance(self.dataset, DataPipe):
            self._job().plan()

    def _draws_like_torch(self) -> bool:
        """Whether each epoch's seed is drawn from a generator, as PyTorch's loader draws it."""
        return self.generator is not None or (self._is_torch_loader and self.seed is None)

    def _own_driver(self) -> _C.Driver:
        # A forked child has none of the parent's workers or threads.
        if self._driver is None or self._driver[0] != os.getpid():
            self._driver = os.getpid(), _C.Driver()
            _open.add(self)
        return self._driver[1]

    def _options(self) -> dict[str, Any]:
        _, batch_size, drop_last = samplers.unwrap(self)
        asks_for_processes = self.worker_type == "auto" and self.multiprocessing_context is not None
        return {
            "batch_size": None if self.batch_sampler is None else batch_size or 1,
            "num_workers": operator.index(self.num_workers),
            "pin_memory": bool(self.pin_memory),
            "drop_last": bool(drop_last or self.drop_last),
            "timeout": float(self.timeout),
            "prefetch_factor": 2 if self.prefetch_factor is None else self.prefetch_factor,
            "persistent_workers": bool(self.persistent_workers),
            "in_order": bool(self.in_order),
            "worker_type": "process" if asks_for_processes else self.worker_type,
            "join_timeout": float(self.join_timeout),
            "max_worker_restarts": operator.index(self.max_worker_restarts),
            "on_error": self.on_error,
            "max_error_share": float(self.max_error_share),
            "gpu": placing.gpu_of(self.device),
            "stall_warning": STALL_WARNING,
            "tuned": isinstance(self.num_workers, worker_count.Auto),
            "cgroup": worker_count.CGROUP,
            "timed": TIMED,
        }

    def _collation(self) -> tuple[_collate.Collate | None, Any, str]:
        """Native rules or else a function, and the output. Known functions are done natively."""
        function, batched = self.collate_fn, self.batch_sampler is not None
        name = "default_collate" if batched else "default_convert"
        if batched and type(function).__call__ is _collate.Collate.__call__:
            return function, None, self.output if function._output == "headrace" else "torch"
        for_torch = (torch_data(name), getattr(sys.modules.get("headrace.torch"), name, None))
        if not any(function is known for known in (None, getattr(_collate, name), *for_torch)):
            return None, function, self.output
        asks_for_torch = function is not None and function in for_torch
        output = "torch" if asks_for_torch and not self._is_torch_loader else self.output
        return _collate.Collate() if batched else None, None, output

    def _job(self) -> Job:
        collate, collate_fn, output = self._collation()
        source = None if is_iterable_dataset(self.dataset) else samplers.unwrap(self)[0]
        in_sequence = samplers.is_stock(source, "SequentialSampler")
        everything = source is not None and samplers.covers(source, self.dataset)
        own_batches = self.batch_size is None and self.batch_sampler is not None
        samples = source is not None and (own_batches or not (in_sequence and everything))
        group = process_group()
        reader = rank_and_world() if samplers.is_replicated(self) else samplers.share_of(source)
        rank, world_size = reader or (0, 1)
        return Job(
            dataset=self.dataset,
            options=self._options(),
            output=output,
            collate=collate,
            collate_fn=collate_fn,
            worker_init_fn=self.worker_init_fn if self.num_workers > 0 else None,
            samples=samples,
            samples_everything=everything,
            seeded=not self._draws_like_torch(),
            rank=(samplers.share_of(source) or rank_and_world() or (0, 1))[0],
            group=(0, 1) if group is None else (group.get_rank(), group.get_world_size()),
            agreement={
                "dataset": _samples.function_name(type(self.dataset)),
                "sampler": samplers.describe(source) if samples else "",
                "rank": rank,
                "world_size": world_size,
                "ranks_are_alike": samplers.is_stock(source, "DistributedSampler"),
                "draws_seeds": self._draws_like_torch(),
            },
        )

    def _starter(self, job: Job) -> Any:
        """None for a fork, which is what a program gets that has not chosen a start method.

        A loader whose workers are elsewhere gives a `_C.PoolFactory`.
        """
        context = self.multiprocessing_context
        if context is None and (module := sys.modules.get("multiprocessing")) is not None:
            context = module.get_context(module.get_start_method(allow_none=True) or "fork")
        if context is None or context.get_start_method() == "fork":
            return None
        from .spawn import Starter

        return Starter(context, job)

    def _open_sampler(self, sampling: Sampling) -> None:
        """Stock batch samplers start their own sampler only when the first batch is due."""
        if is_iterable_dataset(self.dataset) or samplers.is_stock(
            self.batch_sampler, "BatchSampler"
        ):
            return
        if not samplers.follows_the_loader(samplers.unwrap(self)[0]):
            sampling.open()

    def _draw(self) -> int:
        return draw_seed(self.generator or sys.modules["torch"].default_generator)

    def _draw_for_all_ranks(self) -> int:
        """The seed of one of PyTorch's DataPipes, which every replica must shuffle by."""
        return number_of_rank_zero(self._draw())

    def _must_agree_on_order(self, job: Job) -> bool:
        """Whether a pipe's order is shared with readers that draw other seeds than this one."""
        shards = samplers.share_of(samplers.unwrap(self)[0]) is not None
        return job.sharded or ((shards or self._orders_like_stock) and shuffles(self.dataset))

    def _make_draws(self, run: EpochRun, sampling: Sampling, fresh: bool) -> None:
        """Those that PyTorch's loader makes for an epoch, in its order. `run` notes them."""
        progress = self._progress
        draws = self._draws_like_torch()
        if shares_seed := draws and is_torch_instance(self.dataset, "IterDataPipe"):
            run.notes["shared"] = self._draw_for_all_ranks()
        self._open_sampler(sampling)
        if not draws:
            return
        # Persistent workers keep their first draw, as in PyTorch.
        if fresh or progress.drawn is None:
            run.notes["drawn"] = self._draw(), 0
        else:
            run.notes["drawn"] = progress.drawn[0], progress.drawn[1] + 1
        if fresh and self.num_workers > 0:
            # PyTorch starts over once it has workers, and what drew at the start draws again.
            self._open_sampler(sampling)
            if shares_seed:
                self._draw()

    def _check_ranks(self, job: Job) -> None:
        source = samplers.unwrap(self)[0]
        if job.sharded and (samplers.share_of(source) or (0, 1))[1] > 1:
            _errors.warn(
                "the pipe has a shard(), and the sampler splits that share between the ranks "
                "again. Use only one of them; under Lightning, pass use_distributed_sampler=False."
            )
        whole = is_iterable_dataset(self.dataset) or (
            samplers.covers(source, self.dataset) and samplers.share_of(source) is None
        )
        _, ranks = rank_and_world() or (0, 1)
        # A trainer that rebuilds its loaders splits the batches itself.
        if ranks == 1 or not whole or self._orders_like_stock:
            return
        pipe = native_of(self.dataset) if isinstance(self.dataset, DataPipe) else None
        if pipe is not None and (warning := _C.unsharded_warning(pipe, ranks)):
            _errors.warn(warning)

    def _plan(self, job: Job, starter: Any = None) -> _C.Plan:
        plan = job.plan(starter)
        unseeded = job.replicated or not job.seeded
        self._progress.shares_generators = self.num_workers == 0 and unseeded and plan.is_foreign()
        return plan

    def __iter__(self) -> Any:
        if under_lightning := lightning.is_calling():
            _load_withheld_states()
        driver, progress = self._own_driver(), self._progress
        job = self._job()
        then = placing.settle(job.options, job.output)
        plan = self._plan(job, self._starter(job) if self.num_workers > 0 else None)
        if not self._checked_ranks:
            self._checked_ranks = True
            self._check_ranks(job)
        run = progress.begin(self)
        fresh = not (driver.has_workers() or progress.takes_over)
        sampling = sampling_of(self, run.notes)
        if run.restored is None:
            self._make_draws(run, sampling, fresh)
        progress.drawn = run.notes.get("drawn")
        seed, epoch = progress.drawn or (as_seed(self.seed or 0), run.epoch)
        if fresh or progress.base_seed is None:
            base_seed = _C.fold(_C.fold(seed, epoch), job.rank) if job.seeded else seed
            progress.base_seed = run.notes.get("base_seed", base_seed % 2**63)
        job.base_seed = run.notes["base_seed"] = progress.base_seed
        job.records = progress.records_for(self, run)
        if not job.seeded and self._must_agree_on_order(job):
            seed, epoch = 0, run.epoch
        keys = None
        if job.samples or (job.all_python and not job.replicated):
            keys = keys_of(self, sampling, run, seed, epoch, as_index=not job.all_python)
        if "shared" in run.notes:
            started = driver.start(plan, run.notes["shared"], None, keys, job.output, run.restored)
        else:
            started = driver.start(plan, seed, epoch, keys, job.output, run.restored)
        progress.started(run, started.bookmark())
        if not (under_lightning and length_of(self) is None):
            return Iterator(self, started, then, job.options["gpu"])
        trailed = TrailedIterator(self, started, then, job.options["gpu"])
        trailed.run = run
        return trailed

    def __len__(self) -> int:
        if not is_iterable_dataset(self.dataset):
            return len(self.sampler if self.batch_sampler is None else self.batch_sampler)
        return count_batches(len(self.dataset), self.batch_size or 1, self.drop_last)

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch that `iter()` starts next, and tells a sampler or dataset that asks.

        A position in that epoch which `load_state_dict` has restored is kept.
        """
        self._progress.choose(self, as_seed(epoch))
        tell_epoch(self, epoch)

    def state_dict(self) -> dict[str, Any]:
        """Where the loader stands after the last batch that it delivered, as JSON can hold it."""
        progress = self._progress
        if progress.terms is None:
            progress.terms = _C.terms_of(self._plan(self._job()))
        where = progress.describe(self, **lightning.standing())
        return _C.write_state(progress.terms, as_seed(self.seed or 0), *where)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Has the next `iter()` go on from where the loader that gave the state stood.

        It takes over that loader's seed, and puts back the generators that it drew from. A state
        that is damaged or does not fit raises `DataError`, and changes nothing.
        """
        # Lightning keeps only the first rank's.
        self._load(state_dict, any_rank=lightning.is_calling())

    def _load(self, state_dict: dict[str, Any], *, any_rank: bool) -> None:
        plan = self._plan(self._job())
        seed, epoch, position, host, own = _C.read_state(plan, state_dict, any_rank)
        self._progress.load(self, epoch, position, host or {}, own)
        if seed != as_seed(self.seed or 0):
            self.seed = seed

    def stats(self) -> dict[str, Any]:
        """Totals so far of `batches`, `samples`, `skipped`, `replaced` and `worker_restarts`.

        `repeated` and `dropped` count this rank's samples that `shard` and `with_epoch` gave again
        or left out. `errors` lists each bad sample once, as {"sample": ..., "error": ...}.

        `wait_share` is the share of `loop_seconds` spent waiting for data, `stages` the seconds of
        each stage, and `bottleneck` a sentence on what to change. `num_workers` and
        `prefetch_factor` are those in use.
        """
        return self._own_driver().stats()

    def trace(self, path: str | os.PathLike[str]) -> None:
        """Writes what the loop, the order side and each worker did lately, as a Chrome trace."""
        self._own_driver().trace(os.path.expanduser(_paths.encode(path)))

    def explain(self) -> str:
        """Which stages are order and which are work, and where the work runs."""
        return self._job().plan().explain()

    @property
    def worker_pids(self) -> list[int]:
        """The worker processes that are running, by worker number. Empty for threads."""
        return self._own_driver().worker_pids()

    def close(self) -> None:
        """Ends every iterator and worker. The loader can be used again."""
        self._own_driver().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_driver": None, "_progress": copy.copy(self._progress)}
