"""headrace with its default settings, on files that it meets for the first time or knows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import headrace as hr

from . import Work, epochs


def _first_epochs(loader: Any) -> Iterator[Any]:
    """Each pays for learning a seek index, as a first epoch does, and gains nothing from one."""
    while True:
        hr.io.set_seek_memory(hr.io.set_seek_memory(0))
        yield from loader


def _drop_in(work: Work, **options: Any) -> Any:
    from headrace.torch import DataLoader, datasets, transforms

    dataset = datasets.ImageFolder(work.folder, work.compose(transforms), **options)
    options = {"num_workers": work.workers, "persistent_workers": True}
    return DataLoader(dataset, work.batch, work.training, **options)


def _later_epochs(loader: Any) -> Iterator[Any]:
    for _ in range(2):
        for _ in loader:
            pass
    return epochs(loader)


def first_seen(work: Work) -> Iterator[Any]:
    return _first_epochs(_drop_in(work))


def indexed(work: Work) -> Iterator[Any]:
    return _later_epochs(_drop_in(work))


def first_seen_fast(work: Work) -> Iterator[Any]:
    return _first_epochs(_drop_in(work, fast=True))


def indexed_fast(work: Work) -> Iterator[Any]:
    return _later_epochs(_drop_in(work, fast=True))


def _without_torch(work: Work, worker_type: str) -> Iterator[Any]:
    dataset = hr.datasets.ImageFolder(work.folder, work.compose(hr.transforms))
    options: dict[str, Any] = {"num_workers": work.workers, "worker_type": worker_type}
    return _first_epochs(hr.DataLoader(dataset, work.batch, work.training, **options))


def threads(work: Work) -> Iterator[Any]:
    return _without_torch(work, "thread")


def processes(work: Work) -> Iterator[Any]:
    return _without_torch(work, "process")


def shards(work: Work) -> Iterator[Any]:
    pipe = hr.datapipes.ListDirFiles(work.data / "shards", "*.tar").load_files().read_from_tar()
    pipe = pipe.group_by_key().shuffle(1000).decode().map(work.compose(hr.transforms), key="jpg")
    loader = hr.DataLoader[Any](pipe, work.batch, num_workers=work.workers, output="torch")
    return ((batch["jpg"], batch["cls"]) for batch in _first_epochs(loader))
