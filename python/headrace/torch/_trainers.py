"""Keeps headrace's workers under the trainers that rebuild their loaders."""

from __future__ import annotations

import functools
import weakref
from typing import Any, TypeVar

from .._dataset import is_iterable_dataset
from ._data import DataLoader

T = TypeVar("T")

# What the rebuilt loader decides, beside its dataset and batches, and what only ours knows.
_STOCK = (
    "num_workers",
    "collate_fn",
    "pin_memory",
    "timeout",
    "worker_init_fn",
    "multiprocessing_context",
    "generator",
    "prefetch_factor",
    "persistent_workers",
    "pin_memory_device",
    "in_order",
)
_OURS = (
    "seed",
    "output",
    "worker_type",
    "join_timeout",
    "max_worker_restarts",
    "on_error",
    "max_error_share",
    "device",
)


def _ours_like(stock: Any, options: dict[str, Any]) -> DataLoader[Any]:
    arguments = {name: getattr(stock, name) for name in _STOCK}
    if stock.batch_size is None and stock.batch_sampler is not None:
        arguments["batch_sampler"] = stock.batch_sampler
    else:
        sampler = None if is_iterable_dataset(stock.dataset) else stock.sampler
        arguments.update(batch_size=stock.batch_size, drop_last=stock.drop_last, sampler=sampler)
    loader: DataLoader[Any] = DataLoader(stock.dataset, **(arguments | options))
    # Resuming in the middle of an epoch reads the rest of it through a stock loader.
    loader._orders_like_stock = True
    return loader


def _set_epoch(reference: Any, epoch: int) -> None:
    """Accelerate counts the epochs, and tells the samplers and the dataset but not the loader."""
    prepared = reference()
    type(prepared).set_epoch(prepared, epoch)
    prepared.base_dataloader._progress.choose(prepared.base_dataloader, epoch)


def _replace_base(prepared: Any, options: dict[str, Any]) -> None:
    if prepared.use_stateful_dataloader:
        raise ValueError("keep_workers cannot be combined with use_stateful_dataloader")
    prepared.base_dataloader = _ours_like(prepared.base_dataloader, options)
    # It would ask for a state at every batch, and then use none.
    prepared._update_state_dict = lambda: None
    # Weakly, so that dropping the loader still ends its persistent workers at once.
    prepared.set_epoch = functools.partial(_set_epoch, weakref.ref(prepared))


def keep_workers(accelerator_or_trainer: T, /, **options: Any) -> T:
    """Has an `Accelerator` or a Hugging Face `Trainer` load with headrace, and returns it.

    An accelerator does so for each `headrace.torch.DataLoader` that it prepares from now on, and a
    trainer for all of its loaders. `options`, such as `timeout` or `on_error`, go to each.
    """
    accelerator: Any = getattr(accelerator_or_trainer, "accelerator", accelerator_or_trainer)
    is_trainer = accelerator is not accelerator_or_trainer
    prepare = getattr(accelerator, "prepare_data_loader", None)
    if prepare is None:
        raise TypeError(
            "keep_workers needs an Accelerator or a Hugging Face Trainer, not "
            f"{type(accelerator_or_trainer).__name__}. Lightning keeps the workers by itself."
        )
    if unknown := options.keys() - {*_STOCK, *_OURS}:
        raise TypeError(f"keep_workers cannot set {min(unknown)!r} on a loader")
    prepare = getattr(prepare, "_without_headrace", prepare)

    @functools.wraps(prepare)
    def prepare_data_loader(data_loader: Any, *args: Any, **kwargs: Any) -> Any:
        prepared = prepare(data_loader, *args, **kwargs)
        is_ours = isinstance(data_loader, DataLoader)
        if prepared is not data_loader and (is_ours or is_trainer):
            own = {name: getattr(data_loader, name) for name in _OURS} if is_ours else {}
            _replace_base(prepared, own | options)
        return prepared

    prepare_data_loader._without_headrace = prepare  # type: ignore[attr-defined]
    accelerator.prepare_data_loader = prepare_data_loader
    return accelerator_or_trainer
