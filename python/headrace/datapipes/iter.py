"""Every pipe as a class, under the module name that PyTorch gives those that are read in order.

A stage takes its input first: a pipe, a dataset, a list or any iterable. One that has a name of
torchdata's has its arguments' names too, but for `key` in place of `input_col`.
"""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .._images import Mode
from ._arguments import Key, Keys, Names, OnEnd, Overlong, Remainder
from ._foreign import Stream, mark_as_stream
from ._pipe import LANES, Chainable, DataPipe, Stage
from ._sources import IterableWrapper, ListDirFiles, Paths

__all__ = [
    "AsStream",
    "BatchMapper",
    "Batcher",
    "BlockShuffler",
    "Collator",
    "Concater",
    "Cycler",
    "Decoder",
    "Enumerator",
    "Filter",
    "FixedLength",
    "FlatMapper",
    "GroupByKey",
    "Header",
    "InMemoryCacheHolder",
    "IterDataPipe",
    "IterableWrapper",
    "ListDirFiles",
    "LoadFilesFromDisk",
    "Mapper",
    "MaxTokenBucketizer",
    "MultiplexerLongest",
    "Packer",
    "ReadFilesFromArchive",
    "ReadFilesFromTar",
    "ReadFilesFromZip",
    "Renamer",
    "SampleMultiplexer",
    "Segmenter",
    "Selector",
    "Sharder",
    "Shuffler",
    "Skipper",
    "ToTuple",
    "UnBatcher",
    "Zipper",
]

IterDataPipe = DataPipe


class _Named(Stage):
    """The stage that a method makes, as an instance of a class of its own."""

    def __init__(self, stage: DataPipe) -> None:
        vars(self).update(vars(stage))
        if isinstance(stage, Stream):
            mark_as_stream(self)

    def _some(self, datapipes: tuple[Any, ...]) -> tuple[Any, ...]:
        if not datapipes:
            raise ValueError(f"{type(self).__name__} needs at least one pipe")
        return datapipes


class LoadFilesFromDisk(_Named):
    """A `(path, stream)` pair for each path. See `DataPipe.load_files`.

    In a plain list, globs and brace ranges are expanded.
    """

    def __init__(self, datapipe: Any) -> None:
        listed = type(datapipe) in (list, tuple)
        if listed and all(isinstance(path, (str, os.PathLike)) for path in datapipe):
            datapipe = Paths(datapipe)
        super().__init__(Chainable.load_files(datapipe))


class ReadFilesFromTar(_Named):
    """A `(path/member, stream)` pair for each file in each tar. See `DataPipe.read_from_tar`."""

    def __init__(
        self,
        datapipe: Any,
        *,
        encoding: str | None = None,
        allow_missing_end: bool = False,
        nested: bool = False,
    ) -> None:
        super().__init__(
            Chainable.read_from_tar(
                datapipe, encoding=encoding, allow_missing_end=allow_missing_end, nested=nested
            )
        )


class ReadFilesFromZip(_Named):
    """A `(path/member, stream)` pair for each file in each zip. See `DataPipe.read_from_zip`."""

    def __init__(
        self,
        datapipe: Any,
        *,
        encoding: str | None = None,
        allow_missing_end: bool = False,
        nested: bool = False,
    ) -> None:
        super().__init__(
            Chainable.read_from_zip(
                datapipe, encoding=encoding, allow_missing_end=allow_missing_end, nested=nested
            )
        )


class ReadFilesFromArchive(_Named):
    """A pair for each file in each tar, zip or 7z. See `DataPipe.read_from_archive`."""

    def __init__(
        self,
        datapipe: Any,
        *,
        encoding: str | None = None,
        allow_missing_end: bool = False,
        nested: bool = False,
    ) -> None:
        super().__init__(
            Chainable.read_from_archive(
                datapipe, encoding=encoding, allow_missing_end=allow_missing_end, nested=nested
            )
        )


class GroupByKey(_Named):
    """A dict for each WebDataset sample. See `DataPipe.group_by_key`."""

    def __init__(self, datapipe: Any, *, last_dot: bool = False) -> None:
        super().__init__(Chainable.group_by_key(datapipe, last_dot=last_dot))


class Decoder(_Named):
    """Decoded fields. See `DataPipe.decode`."""

    def __init__(
        self,
        datapipe: Any,
        mode: Mode = "RGB",
        *,
        field_modes: Mapping[str, Mode] | None = None,
        apply_exif_orientation: bool = False,
        allow_truncated: bool = False,
        fast: bool = False,
        sample_rate: int | None = None,
        mono: bool = False,
        pickles: Names = (),
        only: Names | None = None,
    ) -> None:
        super().__init__(
            Chainable.decode(
                datapipe,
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
        )


class Shuffler(_Named):
    """A new order each epoch, whole or through a buffer. See `DataPipe.shuffle`."""

    def __init__(self, datapipe: Any, buffer_size: int | None = None) -> None:
        super().__init__(Chainable.shuffle(datapipe, buffer_size))


class BlockShuffler(_Named):
    """A new order each epoch, in runs of `block` neighbours. See `DataPipe.shuffle`."""

    def __init__(self, datapipe: Any, block: int, lanes: int = LANES) -> None:
        super().__init__(Chainable.shuffle(datapipe, block=operator.index(block), lanes=lanes))


class Sharder(_Named):
    """One rank's share of each epoch. See `DataPipe.shard`."""

    def __init__(
        self,
        datapipe: Any,
        rank: int | None = None,
        world_size: int | None = None,
        remainder: Remainder = "pad",
        *,
        mark: str | None = None,
    ) -> None:
        super().__init__(Chainable.shard(datapipe, rank, world_size, remainder, mark=mark))


class FixedLength(_Named):
    """Exactly `length` samples an epoch. See `DataPipe.with_epoch`."""

    def __init__(self, datapipe: Any, length: int) -> None:
        super().__init__(Chainable.with_epoch(datapipe, length))


class Mapper(_Named):
    """`fn` of each sample, or of its field `key`. See `DataPipe.map`."""

    def __init__(self, datapipe: Any, fn: Callable[[Any], Any], key: Keys = None) -> None:
        super().__init__(Chainable.map(datapipe, fn, key))


class BatchMapper(_Named):
    """The results of `fn` for lists of `batch_size` samples. See `DataPipe.map`."""

    def __init__(
        self,
        datapipe: Any,
        fn: Callable[[list[Any]], Iterable[Any]],
        batch_size: int,
        key: Keys = None,
    ) -> None:
        super().__init__(Chainable.map(datapipe, fn, key, batch_size=operator.index(batch_size)))


class FlatMapper(_Named):
    """The items that `fn` gives for each sample. See `DataPipe.flat_map`."""

    def __init__(
        self, datapipe: Any, fn: Callable[[Any], Iterable[Any]], key: Key | None = None
    ) -> None:
        super().__init__(Chainable.flat_map(datapipe, fn, key))


class Filter(_Named):
    """The samples for which `filter_fn` is true. See `DataPipe.filter`."""

    def __init__(
        self, datapipe: Any, filter_fn: Callable[[Any], Any], key: Key | None = None
    ) -> None:
        super().__init__(Chainable.filter(datapipe, filter_fn, key))


class Selector(_Named):
    """A dict of these fields alone. See `DataPipe.select`."""

    def __init__(self, datapipe: Any, *fields: Names) -> None:
        super().__init__(Chainable.select(datapipe, *fields))


class Renamer(_Named):
    """The dict with fields renamed. See `DataPipe.rename`."""

    def __init__(self, datapipe: Any, /, **names: str) -> None:
        super().__init__(Chainable.rename(datapipe, **names))


class ToTuple(_Named):
    """A tuple of these fields. See `DataPipe.to_tuple`."""

    def __init__(self, datapipe: Any, *fields: Names) -> None:
        super().__init__(Chainable.to_tuple(datapipe, *fields))


class AsStream(_Named):
    """The dict with these fields as seekable files. See `DataPipe.as_stream`."""

    def __init__(self, datapipe: Any, *fields: Names) -> None:
        super().__init__(Chainable.as_stream(datapipe, *fields))


class Batcher(_Named):
    """Lists of `batch_size` samples. See `DataPipe.batch`."""

    def __init__(self, datapipe: Any, batch_size: int, drop_last: bool = False) -> None:
        super().__init__(Chainable.batch(datapipe, batch_size, drop_last))


class Collator(_Named):
    """Each list of samples, stacked. See `DataPipe.collate`."""

    def __init__(self, datapipe: Any, collate_fn: Callable[[Any], Any] | None = None) -> None:
        super().__init__(Chainable.collate(datapipe, collate_fn))


class UnBatcher(_Named):
    """The samples of each list or collated batch. See `DataPipe.unbatch`."""

    def __init__(self, datapipe: Any, *, collated: bool | None = None) -> None:
        super().__init__(Chainable.unbatch(datapipe, collated=collated))


class MaxTokenBucketizer(_Named):
    """Lists of samples of similar length, within a budget. See `DataPipe.bucket`."""

    def __init__(
        self,
        datapipe: Any,
        max_token_count: int,
        key: Key | None = None,
        *,
        len_fn: Callable[[Any], int] | None = None,
        buffer_size: int = 1000,
        max_batch_size: int | None = None,
    ) -> None:
        super().__init__(
            Chainable.bucket(
                datapipe,
                max_token_count,
                key,
                len_fn=len_fn,
                buffer_size=buffer_size,
                max_batch_size=max_batch_size,
            )
        )


class Packer(_Named):
    """Sequences joined into rows of exactly `length`. See `DataPipe.pack`."""

    def __init__(
        self,
        datapipe: Any,
        length: int,
        key: Names | None = None,
        *,
        overlong: Overlong = "error",
        dense: bool = False,
        eos: int | None = None,
        dtype: Any = None,
        pad_value: float | Mapping[str, float] = 0,
        buffer_rows: int = 100,
    ) -> None:
        super().__init__(
            Chainable.pack(
                datapipe,
                length,
                key,
                overlong=overlong,
                dense=dense,
                eos=eos,
                dtype=dtype,
                pad_value=pad_value,
                buffer_rows=buffer_rows,
            )
        )


class Segmenter(_Named):
    """Rows of tokens, with the place of each document in them. See `DataPipe.segment`."""

    def __init__(self, datapipe: Any, eos: int, key: str = "tokens", *, dtype: Any = None) -> None:
        super().__init__(Chainable.segment(datapipe, eos, key, dtype=dtype))


class Header(_Named):
    """The first `limit` samples. See `DataPipe.take`."""

    def __init__(self, datapipe: Any, limit: int) -> None:
        super().__init__(Chainable.take(datapipe, limit))


class Skipper(_Named):
    """All but the first `count` samples. See `DataPipe.skip`."""

    def __init__(self, datapipe: Any, count: int) -> None:
        super().__init__(Chainable.skip(datapipe, count))


class Cycler(_Named):
    """`count` passes over the input, or passes without end. See `DataPipe.repeat`."""

    def __init__(self, datapipe: Any, count: int | None = None) -> None:
        super().__init__(Chainable.repeat(datapipe, count))


class Enumerator(_Named):
    """`(index, sample)` pairs. See `DataPipe.enumerate`."""

    def __init__(self, datapipe: Any, starting_index: int = 0) -> None:
        super().__init__(Chainable.enumerate(datapipe, starting_index))


class InMemoryCacheHolder(_Named):
    """The same samples, computed once. See `DataPipe.cache`."""

    def __init__(self, datapipe: Any, max_bytes: int = 2**30) -> None:
        super().__init__(Chainable.cache(datapipe, max_bytes))


class Concater(_Named):
    """One pipe after another. See `DataPipe.concat`."""

    def __init__(self, *datapipes: Any) -> None:
        super().__init__(Chainable.concat(*self._some(datapipes)))


class Zipper(_Named):
    """Tuples of a sample of each pipe, until the shortest ends. See `DataPipe.zip`."""

    def __init__(self, *datapipes: Any) -> None:
        super().__init__(Chainable.zip(*self._some(datapipes)))


class MultiplexerLongest(_Named):
    """A sample of each pipe in turn, until all have ended. See `DataPipe.interleave`."""

    def __init__(self, *datapipes: Any) -> None:
        super().__init__(Chainable.interleave(*self._some(datapipes)))


class SampleMultiplexer(_Named):
    """Samples drawn by weight, from a dict of pipes to weights, or pairs. See `DataPipe.mix`."""

    def __init__(
        self,
        pipes_to_weights_dict: Mapping[Any, float] | Iterable[tuple[Any, float]],
        seed: int = 0,
        *,
        on_end: OnEnd = "drain",
    ) -> None:
        given = pipes_to_weights_dict
        pairs = list(given.items() if isinstance(given, Mapping) else given)
        pipes = self._some(tuple(pipe for pipe, _ in pairs))
        weights = [weight for _, weight in pairs]
        super().__init__(Chainable.mix(*pipes, weights=weights, on_end=on_end, seed=seed))


__dir__ = __all__.copy
