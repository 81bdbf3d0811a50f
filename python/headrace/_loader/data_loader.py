"""The DataLoader that needs no PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Generic, Literal, TypeVar

from .._collate import default_collate, default_convert
from .._dataset import is_iterable_dataset
from .._peers import is_torch_instance, torch_data
from .._sampler import BatchSampler, RandomSampler, SequentialSampler
from .base import LoaderBase
from .worker_count import count_of

T_co = TypeVar("T_co", covariant=True)

_FIXED = ("dataset", "batch_size", "sampler", "batch_sampler", "drop_last", "persistent_workers")


def _context(given: Any, num_workers: int) -> Any:
    if given is None:
        return None
    if num_workers == 0:
        raise ValueError("multiprocessing_context needs num_workers > 0")
    import multiprocessing

    context = multiprocessing.get_context(given) if isinstance(given, str) else given
    if not isinstance(context, multiprocessing.context.BaseContext):
        raise TypeError(f"multiprocessing_context must be a context or its name, not {given!r}")
    return context


class DataLoader(LoaderBase, Generic[T_co]):
    """Batches of a pipe or a dataset, the same for any number and kind of workers.

    The arguments up to `in_order` are PyTorch's, and `num_workers` may also be "auto", which tunes
    the workers and `prefetch_factor` while it runs. The others are:

    seed: With the epoch, decides the order and every random draw; 0 if not given.
    output: What tensors are: "headrace", "numpy" or "torch".
    worker_type: "process", "thread", or "auto": processes for Python code or a `timeout`.
    join_timeout: Seconds that workers have to stop, before they are killed.
    max_worker_restarts: How many workers may be replaced after a death or a timeout.
    on_error: "raise", "skip", "replace", or a function of the exception that returns one.
    max_error_share: The share of an epoch's samples past which skipping raises after all.
    device: Where tensors arrive. On a GPU they are ready for the stream that is current then.
    """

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
        output: str = "headrace",
        worker_type: str = "auto",
        join_timeout: float = 5,
        max_worker_restarts: int = 0,
        on_error: str | Callable[[BaseException], str] = "raise",
        max_error_share: float = 0.5,
        device: Any = None,
    ) -> None:
        num_workers = count_of(num_workers, dataset)
        if is_torch_instance(dataset, "IterDataPipe"):
            torch_data("graph_settings").apply_shuffle_settings(dataset, shuffle)
            shuffle = None
        streams = is_iterable_dataset(dataset)
        if streams and (shuffle or sampler is not None or batch_sampler is not None):
            raise ValueError(
                "shuffle, sampler and batch_sampler need random access, and this dataset is a "
                "stream; shuffle a pipe with pipe.shuffle(n)"
            )
        if sampler is not None and shuffle:
            raise ValueError("sampler and shuffle exclude each other")
        if batch_sampler is not None:
            if batch_size != 1 or shuffle or sampler is not None or drop_last:
                raise ValueError(
                    "batch_sampler excludes batch_size, shuffle, sampler and drop_last"
                )
            batch_size = None
        if num_workers == 0 and prefetch_factor is not None:
            raise ValueError("prefetch_factor needs num_workers > 0")
        if sampler is None and not streams:
            sampler = RandomSampler(dataset) if shuffle else SequentialSampler(dataset)
        if batch_size is not None:
            batch_sampler = BatchSampler(() if sampler is None else sampler, batch_size, drop_last)
        if collate_fn is None:
            collate_fn = default_convert if batch_sampler is None else default_collate

        self.dataset = dataset
        self.batch_size = batch_size
        self.sampler = sampler
        self.batch_sampler = batch_sampler
        self.num_workers = num_workers
        self.collate_fn = collate_fn
        self.pin_memory = pin_memory
        self.drop_last = drop_last
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self.multiprocessing_context = _context(multiprocessing_context, num_workers)
        self.generator = generator
        self.prefetch_factor = 2 if num_workers > 0 and prefetch_factor is None else prefetch_factor
        self.persistent_workers = persistent_workers
        self.pin_memory_device = pin_memory_device
        self.in_order = in_order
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

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and "_driver" in vars(self):
            raise ValueError(f"{name} cannot be changed once the loader is made")
        super().__setattr__(name, value)
