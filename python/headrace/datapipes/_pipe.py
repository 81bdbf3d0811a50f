"""What every pipe and dataset shares: the methods that add a stage."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, SupportsIndex

from .. import _C
from .._images import Mode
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

    def decode(
        self,
        mode: Mode = "RGB",
        *,
        field_modes: Mapping[str, Mode] | None = None,
        apply_exif_orientation: bool = False,
        allow_truncated: bool = False,
        fast: bool = False,
        sample_rate: int | None = None,
        mono: bool = False,
        pickles: str | Iterable[str] = (),
        only: str | Iterable[str] | None = None,
    ) -> DataPipe:
        """Decodes images, audio, text, classes, JSON and NumPy arrays. See `Decoder`."""
        return _decoding.Decoder(
            self,
            mode,
            field_modes=field_modes,
            apply_exif_orientation=apply_exif_orientation,
            allow_truncated=allow_truncated,
            fast=fast,
            sample_rate=sample_rate,
            mono=mono,
            pickles=pickles,
            only=only,
        )

    def shuffle(
        self, buffer_size: int | None = None, *, block: int | None = None, lanes: int = 24
    ) -> DataPipe:
        """Reorders each epoch: wholly, through a buffer, or in blocks that keep reads large."""
        if block is None:
            return _stages.Shuffler(self, buffer_size)
        if buffer_size is not None:
            raise ValueError("shuffle() takes a buffer_size or a block; for both, call it twice")
        return _sharding.BlockShuffler(self, block, lanes)

    def shard(
        self,
        rank: int | None = None,
        world_size: int | None = None,
        remainder: str = "pad",
        *,
        mark: str | None = None,
    ) -> DataPipe:
        """Keeps this rank's share of each epoch. See `Sharder`."""
        return _sharding.Sharder(self, rank, world_size, remainder, mark=mark)

    def with_epoch(self, length: int) -> DataPipe:
        """Gives exactly `length` samples an epoch. An input that has fewer starts again."""
        return _sharding.FixedLength(self, length)

    def map(
        self,
        fn: Callable[[Any], Any],
        key: Key | Iterable[Key] | None = None,
        *,
        batch_size: int | None = None,
    ) -> DataPipe:
        """Applies `fn` to each sample, or to its field `key`. Several keys share their draws.

        With `batch_size`, it is given lists of that many, and returns as many.
        """
        if batch_size is not None:
            return _regrouping.BatchMapper(self, fn, batch_size, key)
        return _stages.Mapper(self, fn, key)

    def flat_map(self, fn: Callable[[Any], Iterable[Any]], key: Key | None = None) -> DataPipe:
        """Gives the items that `fn` makes of each sample, or copies with them as field `key`."""
        return _regrouping.FlatMapper(self, fn, key)

    def filter(self, filter_fn: Callable[[Any], Any], key: Key | None = None) -> DataPipe:
        """Keeps the samples for which `filter_fn` is true, given each or its field `key`."""
        return _stages.Filter(self, filter_fn, key)

    def select(self, *fields: str | Iterable[str]) -> DataPipe:
        """Keeps these fields alone. Of alternatives, "jpg;png", the first there is taken."""
        return _fields.Selector(self, *fields)

    def rename(self, /, **names: str) -> DataPipe:
        """Gives fields new names, as in `image="jpg;png"`. The other fields stay."""
        return _fields.Renamer(self, **names)

    def to_tuple(self, *fields: str | Iterable[str]) -> DataPipe:
        """Makes each sample a tuple of these fields, such as `"jpg;png", "cls"`."""
        return _fields.ToTuple(self, *fields)

    def as_stream(self, *fields: str | Iterable[str]) -> DataPipe:
        """Leaves these fields as seekable files, which would otherwise be read whole."""
        return _fields.AsStream(self, *fields)

    def batch(self, batch_size: int, drop_last: bool = False) -> DataPipe:
        """Makes lists of `batch_size` samples."""
        return _stages.Batcher(self, batch_size, drop_last)

    def collate(self, collate_fn: Callable[[Any], Any] | None = None) -> DataPipe:
        """Stacks each list of samples: strictly, or with a `Collate` or another function."""
        return _stages.Collator(self, collate_fn)

    def unbatch(self, *, collated: bool | None = None) -> DataPipe:
        """Gives the samples of each list or collated batch. See `UnBatcher`."""
        return _regrouping.UnBatcher(self, collated=collated)

    def bucket(
        self,
        max_tokens: int,
        key: Key | None = None,
        *,
        len_fn: Callable[[Any], int] | None = None,
        buffer_size: int = 1000,
        max_batch_size: int | None = None,
    ) -> DataPipe:
        """Makes lists of samples of similar length, within a budget. See `MaxTokenBucketizer`."""
        return _regrouping.MaxTokenBucketizer(
            self,
            max_tokens,
            key,
            len_fn=len_fn,
            buffer_size=buffer_size,
            max_batch_size=max_batch_size,
        )

    def pack(
        self,
        length: int,
        keys: str | Iterable[str] = (),
        *,
        overlong: str = "error",
        dense: bool = False,
        pad_value: float | Mapping[str, float] = 0,
        buffer_rows: int = 100,
    ) -> DataPipe:
        """Joins sequences into rows of exactly `length`. See `Packer`."""
        return _regrouping.Packer(
            self,
            length,
            keys,
            overlong=overlong,
            dense=dense,
            pad_value=pad_value,
            buffer_rows=buffer_rows,
        )

    def concat(self, *others: Any) -> DataPipe:
        """Gives this pipe's samples, and then those of each other one."""
        return _ordering.Concater(self, *others)

    def zip(self, *others: Any) -> DataPipe:
        """Gives tuples of a sample of each pipe, until the shortest ends."""
        return _ordering.Zipper(self, *others)

    def interleave(self, *others: Any) -> DataPipe:
        """Gives a sample of each pipe in turn, passing over those that have ended."""
        return _ordering.MultiplexerLongest(self, *others)

    def mix(
        self,
        *others: Any,
        weights: Iterable[float] | None = None,
        on_end: str = "drain",
        seed: int = 0,
    ) -> DataPipe:
        """Draws each sample from this pipe or another, by weight. See `SampleMultiplexer`."""
        pipes = [self, *others]
        shares = [1.0] * len(pipes) if weights is None else list(weights)
        if len(shares) != len(pipes):
            raise ValueError(
                f"mix() has {len(pipes)} pipes, its own input included, but {len(shares)} weights"
            )
        return _ordering.SampleMultiplexer(zip(pipes, shares, strict=True), seed, on_end=on_end)

    def take(self, count: int) -> DataPipe:
        """Gives the first `count` samples."""
        return _ordering.Header(self, count)

    def skip(self, count: int) -> DataPipe:
        """Gives all but the first `count` samples."""
        return _ordering.Skipper(self, count)

    def repeat(self, count: int | None = None) -> DataPipe:
        """Makes `count` passes, or passes without end, each with its own order and draws."""
        return _ordering.Cycler(self, count)

    def enumerate(self, start: int = 0) -> DataPipe:
        """Gives `(index, sample)` pairs."""
        return _ordering.Enumerator(self, start)

    def cache(self, max_bytes: int = 2**30) -> DataPipe:
        """Keeps samples in memory that all workers share. See `InMemoryCacheHolder`."""
        return _stages.InMemoryCacheHolder(self, max_bytes)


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


# Their classes derive from those above.
from . import _archives, _decoding, _fields, _ordering, _regrouping, _sharding, _stages  # noqa: E402
