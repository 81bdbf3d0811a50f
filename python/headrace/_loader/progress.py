"""Where a loader stands: its epoch, and the part of its state that only Python knows."""

from __future__ import annotations

import contextlib
from typing import Any, Protocol

from .. import _C, _errors, _stateful
from .._sampler import as_seed
from . import samplers
from .epoch_run import EpochRun
from .epochs import epochs_of, next_epochs, restore_epochs
from .generators import GLOBAL
from .sampling import warn_of_replay

Record = dict[str, Any]


class Loader(Protocol):
    """What `Progress` uses of its loader, besides the samplers."""

    dataset: Any
    generator: Any
    num_workers: int
    persistent_workers: bool

    def _draws_like_torch(self) -> bool: ...
    def _own_driver(self) -> _C.Driver: ...
    def close(self) -> None: ...


def _earlier(record: Record | None) -> Record | None:
    return None if record is None or record["state"] is None else record | {"earlier": True}


def _merged(newer: list[Record | None], older: list[Record | None]) -> list[Record | None]:
    return [
        (newer[i] if i < len(newer) else None) or (older[i] if i < len(older) else None)
        for i in range(max(len(newer), len(older)))
    ]


def _captured(thing: Any) -> Record | None:
    try:
        state = _stateful.capture(thing, None)
    except Exception as error:
        return {"state": None, "error": repr(error)}
    return state and {"state": state}


class Progress:
    """It does not hold its loader, whose persistent workers end as soon as that is dropped."""

    def __init__(self) -> None:
        # The epoch that starts next, unless a restored one comes first.
        self.epoch = 0
        self.run: EpochRun | None = None
        # Of the workers that were started last: the drawn seed with their passes, and base seed.
        self.drawn: tuple[int, int] | None = None
        self.base_seed: int | None = None
        # Whether the next workers stand for persistent ones of the run that saved the state.
        self.takes_over = False
        # Whether the loader runs Python code that draws from the caller's global generators.
        self.shares_generators = False
        self.terms: dict[str, Any] | None = None
        # The global generators that the sampler draws from. None until it has been seen at work.
        self._drawn_from: set[str] | None = None
        # The last records of passes that are over, for a sampler and for datasets that live on.
        self._sampler: Record | None = None
        self._workers: list[Record | None] = []
        self._loaded: tuple[Any, ...] | None = None

    def __getstate__(self) -> dict[str, Any]:
        started = self.run is not None and self.run.bookmark is not None
        return vars(self) | ({"run": None, "_loaded": None} if started else {})

    def choose(self, loader: Loader, epoch: int) -> None:
        """`set_epoch`. It must come before the sampler and the dataset are told."""
        run = self.run
        if run is not None and run.epoch == epoch and run.bookmark is None:
            return
        if self._loaded is not None and self._loaded[0] != epoch:
            self._loaded = None
        if run is not None and (run.epoch != epoch or run.is_finished()):
            self._leave(loader)
        self.epoch = epoch

    def begin(self, loader: Loader) -> EpochRun:
        """The epoch that `iter()` starts: a restored one, or else the next."""
        run = self.run
        if run is not None and run.bookmark is not None and self._loaded and run.is_unused():
            # Lightning makes one iterator on loading, and may want another before it uses that.
            self._apply(loader, *self._loaded, epochs=False)
        elif run is not None and run.bookmark is not None:
            self._loaded = None
        run = self.run
        if run is not None and run.bookmark is None:
            if run.notes.get("epochs", []) == epochs_of(loader):
                return run
            self._loaded = None
        self._leave(loader)
        return EpochRun(self.epoch, {"epochs": epochs_of(loader)}, before=self._host(loader))

    def started(self, run: EpochRun, bookmark: _C.Bookmark) -> None:
        run.bookmark = bookmark
        self.run = run
        self.epoch = as_seed(run.epoch + 1)
        self.takes_over = False
        self.terms = None

    def records_for(self, loader: Loader, run: EpochRun) -> list[Record | None]:
        """Those from which new workers take up their datasets."""
        earlier = self._workers if self.takes_over and loader.num_workers > 0 else []
        records = _merged(run.restored["workers"] if run.restored else [], earlier)
        if any(it and it["state"] is None and it["count"] and not it["ended"] for it in records):
            warn_of_replay(loader.dataset)
        return records

    def _leave(self, loader: Loader) -> None:
        run, self.run = self.run, None
        if run is not None:
            self._sampler, self._workers = self._records_after(loader, run)
            self._drawn_from = (self._drawn_from or set()) | run.drawn_from()
            if run.bookmark is None:
                self._catch_up(loader)

    def _records_after(
        self, loader: Loader, run: EpochRun
    ) -> tuple[Record | None, list[Record | None]]:
        position = None
        # A sampler that cannot save itself must not keep the next epoch from starting.
        with contextlib.suppress(Exception):
            position = run.position()
        if position is None:
            return self._sampler, self._workers
        sampler = _earlier(position["cursor"]) if run.notes.get("python_keys") else None
        if sampler is not None and run.is_finished():
            sampler["ended"] = True
        lives_on = loader.num_workers == 0 or loader.persistent_workers
        workers = _merged([_earlier(it) for it in position["workers"]], self._workers)
        return sampler or self._sampler, workers if lives_on and any(workers) else []

    def _catch_up(self, loader: Loader) -> None:
        """Brings the objects of this process to where their earlier passes left them."""
        own = self._workers[0] if self._workers and loader.num_workers == 0 else None
        for thing, record in ((samplers.unwrap(loader)[0], self._sampler), (loader.dataset, own)):
            if record is not None:
                _stateful.catch_up(thing, record)

    def _host(self, loader: Loader, after: EpochRun | None = None) -> dict[str, Any]:
        """Between epochs. `after` is one that is over, and has not been left yet."""
        sampler, workers = self._sampler, self._workers
        if after is not None:
            sampler, workers = self._records_after(loader, after)
        if not workers and loader.num_workers == 0:
            workers = [record] if (record := _captured(loader.dataset)) else []
        sampler = sampler or _captured(samplers.unwrap(loader)[0])
        return self._common(loader) | {"sampler": sampler, "workers": workers}

    def _common(self, loader: Loader) -> dict[str, Any]:
        generators = samplers.generators_of(loader)
        drawn_from = self._drawn_from
        if self.run is not None:
            drawn_from = (drawn_from or set()) | self.run.drawn_from()
        names = {*generators.private, *(drawn_from or ())}
        if self.shares_generators or (drawn_from is None and samplers.may_draw_unseen(loader)):
            names |= {*GLOBAL}
        elif loader._draws_like_torch() and loader.generator is None:
            names.add("torch")
        keeps_workers = self.takes_over or loader._own_driver().has_workers()
        return {
            "generators": generators.save(sorted(names)),
            "drawn_from": sorted(drawn_from or ()),
            "epochs": epochs_of(loader),
            "worker_count": int(loader.num_workers),
            "kept": keeps_workers and _stateful.encode([self.drawn, self.base_seed]),
        }

    def describe(
        self, loader: Loader, *, behind: bool = False, over: bool = False
    ) -> tuple[int, dict[str, Any] | None, dict[str, Any]]:
        """The epoch, the position in it and Python's part of the state.

        `behind` leaves out the last batch, and `over` says that no more of the epoch is wanted.
        """
        run = self.run
        if run is None or over or run.is_finished():
            epoch, position, host = self.epoch, None, self._host(loader, run)
            if run is not None and over:
                host["epochs"] = next_epochs(run.notes["epochs"], host["epochs"])
        else:
            epoch, position = run.epoch, run.trail[-1] if behind else run.position()
            if run.before is not None and not (
                position and position["batches"] + len(position["ahead"])
            ):
                position, host = None, run.before
            else:
                host = self._common(loader) | {"sampler": self._sampler, "workers": self._workers}
                host["pass"] = _stateful.encode(run.notes)
        for record in [host["sampler"], *host["workers"], *(position or {}).get("workers", [])]:
            if record is not None and "error" in record:
                raise _errors.Error(f"the loader has no state to give: {record['error']}")
        return epoch, position, {name: part for name, part in host.items() if part}

    def load(
        self,
        loader: Loader,
        epoch: int,
        position: dict[str, Any] | None,
        host: dict[str, Any],
        own: bool,
    ) -> None:
        count, saved_count = max(loader.num_workers, 1), max(host.get("worker_count", 0), 1)
        if position is not None and not own:
            # Another rank's datasets stood elsewhere in their data, after as many items.
            position["workers"] = [
                it and {"state": None, "since": 0, "count": it["count"], "ended": False}
                for it in (position["workers"] if samplers.is_replicated(loader) else [])
            ]
        if position is not None and position["workers"] and count != saved_count:
            records = position["workers"]
            if samplers.is_replicated(loader) or any(it and it != records[0] for it in records):
                raise _errors.DataError(
                    f"the state is from a loader with num_workers={host.get('worker_count', 0)}, "
                    f"and this one has num_workers={loader.num_workers}. Each worker has its own "
                    f"copy of {type(loader.dataset).__name__}, so their number must be the same."
                )
            position["workers"] = [records[0]] * count
        if not own or count != saved_count:
            host = host | {"workers": []}
        self._loaded = epoch, position, host, own
        self._apply(loader, *self._loaded, epochs=True)

    def _apply(
        self,
        loader: Loader,
        epoch: int,
        position: dict[str, Any] | None,
        host: dict[str, Any],
        own: bool,
        *,
        epochs: bool,
    ) -> None:
        loader.close()
        self.epoch, self.run = epoch, None
        self._sampler, self._workers = host.get("sampler"), host.get("workers", [])
        self.takes_over = bool(host.get("kept")) and loader.persistent_workers
        self.drawn, self.base_seed = _stateful.decode(host.get("kept") or [None, None])
        if position is None:
            self._catch_up(loader)
        else:
            notes = _stateful.decode(host.get("pass", {}))
            self.epoch, self.run = as_seed(epoch + 1), EpochRun(epoch, notes, position)
            self.run.prefetched = host.get("worker_count", 0) > 0
        if not own:
            self.base_seed = None
        if epochs:
            told = host.get("epochs", []) if self.run is None else self.run.notes.get("epochs", [])
            restore_epochs(loader, told)
            if self.run is not None:
                self.run.notes["epochs"] = epochs_of(loader)
        if self.run is not None and not own:
            self.run.notes.pop("base_seed", None)
        self._drawn_from = {*host.get("drawn_from", ())} or None
        samplers.generators_of(loader).restore(host.get("generators", {}), of_another_rank=not own)
