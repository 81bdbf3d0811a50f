"""What every pipe and dataset shares: the methods that add a stage."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, SupportsIndex

from .. import _C
from . import _foreign

Key = str | int


def overrides(thing: object, base: type, *methods: str) -> bool:
    return any(
        getattr(type(thing), name, None) is not getattr(base, name, None) for name in methods
    )


class Chainable:
    """The methods that add a stage. Each returns a new pipe and leaves this one as it is."""

    def _native_pipe(self) -> _C.Pipe | None:
        """What a loader runs, or None if a subclass has to be read through its own methods."""
        raise NotImplementedError

    def load_files(self) -> DataPipe:
        """Makes each path a `(path, stream)` pair. A file is not opened until it is read."""
        return _stages.LoadFilesFromDisk(self)

    def read_from_tar(
        self, *, encoding: str | None = None, allow_missing_end: bool = False, nested: bool = False
    ) -> DataPipe:
        """Gives a `(path/member, stream)` pair for each file in each tar, compressed or not."""
        return _archives.ReadFilesFromTar(
            self, encoding=encoding, allow_missing_end=allow_missing_end, nested=nested
        )

    def read_from_zip(
        self, *, encoding: str | None = None, allow_missing_end: bool = False, nested: bool = False
    ) -> DataPipe:
        """Gives a `(path/member, stream)` pair for each file in each zip."""
        return _archives.ReadFilesFromZip(
            self, encoding=encoding, allow_missing_end=allow_missing_end, nested=nested
        )

    def read_from_archive(
        self, *, encoding: str | None = None, allow_missing_end: bool = False, nested: bool = False
    ) -> DataPipe:
        """Gives a `(path/member, stream)` pair for each file in each tar, zip or 7z."""
        return _archives.ReadFilesFromArchive(
            self, encoding=encoding, allow_missing_end=allow_missing_end, nested=nested
        )

    def group_by_key(self, *, last_dot: bool = False) -> DataPipe:
        """Joins neighbouring files whose names agree up to the first dot into a dict."""
        return _archives.GroupByKey(self, last_dot=last_dot)

    def decode(self, **options: Any) -> DataPipe:
        """Decodes images, text, classes, JSON and NumPy arrays, by their extensions."""
        return _decoding.Decoder(self, **options)

    def shuffle(self, buffer_size: int | None = None) -> DataPipe:
        """Reorders each epoch: wholly, which needs random access, or through a buffer."""
        return _stages.Shuffler(self, buffer_size)

    def map(self, fn: Callable[[Any], Any], key: Key | Iterable[Key] | None = None) -> DataPipe:
        """Applies `fn` to each sample, or to its field `key`. Several keys share their draws."""
        return _stages.Mapper(self, fn, key)

    def filter(self, filter_fn: Callable[[Any], Any], key: Key | None = None) -> DataPipe:
        """Keeps the samples for which `filter_fn` is true, given each or its field `key`."""
        return _stages.Filter(self, filter_fn, key)

    def batch(self, batch_size: int, drop_last: bool = False) -> DataPipe:
        """Makes lists of `batch_size` samples."""
        return _stages.Batcher(self, batch_size, drop_last)

    def collate(self, collate_fn: Callable[[Any], Any] | None = None) -> DataPipe:
        """Stacks each list of samples: strictly, or with a `Collate` or another function."""
        return _stages.Collator(self, collate_fn)


class DataPipe(Chainable):
    """An immutable description of samples and their order.

    `len(pipe)` works where the length is known without reading, and `pipe[i]` where there is
    random access; elsewhere they raise TypeError. To write a source, subclass this with
    `__iter__`, or with `__len__` and `__getitem__`.
    """

    # For other loaders than ours: the epoch that was chosen, and the passes made since.
    _epoch: int | None = None
    _passes = 0

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _foreign.adopt(cls)

    def _build(self) -> _C.Pipe:
        raise TypeError(f"{type(self).__name__} must define __iter__, or __len__ and __getitem__")

    def _native_pipe(self) -> _C.Pipe | None:
        return None if overrides(self, DataPipe, "__iter__", "__getitem__") else self._build()

    def epoch(self, number: int, seed: int = 0) -> Iterator[Any]:
        """The samples of one epoch, without a loader. A loop over the pipe gives epoch 0."""
        return _C.Samples(native_of(self), number, seed, "headrace")

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch that PyTorch's own loader reads next. Trainers call it."""
        self._epoch, self._passes = operator.index(epoch), 0

    def __iter__(self) -> Iterator[Any]:
        own_items = overrides(self, DataPipe, "__getitem__")
        native = _C.sequence_pipe(self) if own_items else self._build()
        return _foreign.samples(self, native, _foreign.caller())

    def __len__(self) -> int:
        return self._build().size()

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: SupportsIndex) -> Any:
        return _foreign.sample(self, operator.index(index), _foreign.caller())

    def __repr__(self) -> str:
        native = self._native_pipe()
        return f"{type(self).__name__}()" if native is None else repr(native)


def native_of(source: Any) -> _C.Pipe:
    """A pipe, a dataset or any other iterable as the input of a stage."""
    if isinstance(source, Chainable) and (native := source._native_pipe()) is not None:
        return native
    if isinstance(source, (str, bytes)):
        raise TypeError(f"a stage takes a pipe or a list, not {source!r}. Put it in a list.")
    if isinstance(source, DataPipe):
        indexed = not overrides(source, DataPipe, "__iter__")
    else:
        indexed = isinstance(source, (list, tuple, range)) or not hasattr(source, "__iter__")
    if not indexed:
        # A subclass that loops in its own way need not have its base's length.
        inherited = isinstance(source, DataPipe) and not overrides(source, DataPipe, "__len__")
        return _C.iterable_pipe(source, None if inherited else length_of(source))
    if not hasattr(source, "__getitem__"):
        raise TypeError(f"a stage takes a pipe or an iterable, not {type(source).__name__}")
    return _C.sequence_pipe(source)


def length_of(iterable: Any) -> int | None:
    try:
        return len(iterable)
    except (TypeError, NotImplementedError):
        return None


from . import _archives, _decoding, _stages  # noqa: E402  # Their classes derive from those above.
