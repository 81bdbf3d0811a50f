"""The loader and collation, for torch tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeVar

import torch.utils.data
from torch.utils.data._utils import collate as _stock

from .. import _C, _collate, _dataset
from .._loader.base import LoaderBase
from .._loader.worker_count import count_of
from ..datapipes._foreign import Stream

T_co = TypeVar("T_co", covariant=True)

# Trainers and PyTorch's own loader then know a stream when they see one.
torch.utils.data.IterableDataset.register(_dataset.IterableDataset)
torch.utils.data.IterableDataset.register(Stream)


def _stack(batch: Sequence[Any], *, collate_fn_map: Any = None) -> Any:
    tensors = [one._to_torch() if isinstance(one, _C.Tensor) else one for one in batch]
    return _stock.collate(tensors, collate_fn_map=collate_fn_map)


_stock.default_collate_fn_map[_C.Tensor] = _stack


class Collate(_collate.Collate):
    """`headrace.Collate`, giving torch tensors."""

    _output = "torch"


def default_collate(batch: Sequence[Any]) -> Any:
    """Stacks samples as PyTorch does. Samples that do not fit together raise `CollateError`."""
    return Collate()(batch)


def default_convert(data: Any) -> Any:
    """Turns the arrays in one sample into torch tensors."""
    return _collate.convert(data, "torch")


class DataLoader(LoaderBase, torch.utils.data.DataLoader[T_co]):  # type: ignore[misc]
    """PyTorch's DataLoader, on headrace's workers. See `headrace.DataLoader` for what it adds.

    Without `seed`, it makes the draws that PyTorch's makes, and so visits a dataset in the same
    order. With one, it leaves the global generators alone.
    """

    _is_torch_loader = True

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Iterable[Any]] | None = None,
        num_workers: int | Literal["auto"] = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Any = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
        seed: int | None = None,
        output: str = "torch",
        worker_type: str = "auto",
        join_timeout: float = 5,
        max_worker_restarts: int = 0,
        on_error: str | Callable[[BaseException], str] = "raise",
        max_error_share: float = 0.5,
        device: Any = None,
    ) -> None:
        super().__init__(
            dataset,
            batch_size,
            shuffle,
            sampler,
            batch_sampler,
            count_of(num_workers, dataset),
            collate_fn,
            pin_memory,
            drop_last,
            timeout,
            worker_init_fn,
            multiprocessing_context,
            generator,
            prefetch_factor=prefetch_factor,
            persistent_workers=persistent_workers,
            pin_memory_device=pin_memory_device,
            in_order=in_order,
        )
        self._configure(
            seed,
            output,
            worker_type,
            join_timeout,
            max_worker_restarts,
            on_error,
            max_error_share,
            device,
        )
