"""All that the workers of one epoch need, in a form that can be sent to a spawned process."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from .. import _C, _collate, _samples, _stateful
from .._dataset import is_iterable_dataset
from .native_pipe import native_pipe, python_pipe


def _adopt(limits: dict[str, int], stored: Any) -> _Settings:
    from .. import storage

    _C.set_limits(limits)
    storage.restore(stored)
    return _Settings()


class _Settings:
    """Unpickling it gives a process the limits and the storage of the one that pickled it."""

    def __reduce__(self) -> tuple[Any, ...]:
        from .. import storage

        return _adopt, (_C.limits(), storage.snapshot())


@dataclasses.dataclass
class Job:
    # First, since unpickling the dataset may open files.
    settings: _Settings = dataclasses.field(default_factory=_Settings, kw_only=True)
    dataset: Any
    # What `options_of` in the bindings reads.
    options: dict[str, Any]
    output: str
    # Native collation, or else the user's function.
    collate: _collate.Collate | None
    collate_fn: Callable[[Any], Any] | None
    worker_init_fn: Callable[[int], None] | None
    # Whether a sampler picks the keys, and whether it may pick any.
    samples: bool
    samples_everything: bool
    # Whether Python's generators are seeded for each batch even with no workers.
    seeded: bool
    rank: int
    # The rank and size of torch.distributed's group, which a spawned worker has not joined.
    group: tuple[int, int]
    # What `agreement_of` in the bindings reads.
    agreement: dict[str, Any]
    base_seed: int = 0
    # Those from which each worker takes up its own dataset. See `_stateful.Pass`.
    records: list[dict[str, Any] | None] = dataclasses.field(default_factory=list)
    registered: dict[type, Any] = dataclasses.field(default_factory=lambda: _samples.registered)

    def plan(self, starter: Any = None) -> _C.Plan:
        """Also sets the attributes below. `starter` is a spawn's Starter, or a PoolFactory."""
        rules = (self.collate or _collate.Collate())._native()
        if self.registered is not _samples.registered:
            for kind, collator in self.registered.items():
                _collate.register_collate(kind, collator)
        stacking = self.collate is not None and _C.is_strict(rules)
        self.intake = _C.Intake.stacked if stacking else _C.Intake.mixed
        if self.collate is None:
            self.intake = _C.Intake.untouched

        pipe = native_pipe(self.dataset, stacking)
        self.all_python = pipe is None
        self.replicated = pipe is None and is_iterable_dataset(self.dataset)
        if pipe is None and not self.replicated:
            pipe = python_pipe(self.dataset, self.intake)
        self.keeps_state = self.all_python and _stateful.is_stateful(self.dataset)
        self.sharded = pipe is not None and _C.is_sharded(pipe)
        if pipe is not None and self.sharded:
            self.rank = _C.rank_of(pipe)
        self.finish = self.collate_fn
        if self.all_python and self.collate is None and self.collate_fn is None:
            self.finish = functools.partial(_collate.convert, output=self.output)
        self.runs_python = (
            self.all_python
            or self.finish is not None
            or self.worker_init_fn is not None
            or callable(self.options["on_error"])
        )
        return _C.Plan(self, pipe, rules, starter)
