"""What every pipe and dataset shares: the methods that add a stage."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, SupportsIndex

from .. import _C, _images
from .._collate import Collate, default_collate
from .._peers import process_group
from ..io import _rate
from . import _arguments, _building, _foreign, _release
from ._arguments import Key, Keys, Names, OnEnd, Overlong, Remainder
from ._building import overrides as overrides

LANES = 24


class Chainable:
    """The methods that add a stage. Each returns a new pipe and leaves this one as it is.

    The classes of `iter` call them on anything that `native_of` takes.
    """

    def _native_pipe(self) -> _C.Pipe | None:
        """What a loader runs, or None if a subclass has to be read through its own methods."""
        raise NotImplementedError

    def load_files(self) -> DataPipe:
        """Makes each path a `(path, stream)` pair. A file is not opened until it is read."""
        return _by_method(self, "load_files")

    def read_from_tar(
        self, *, encoding: str | None = None, allow_missing_end: bool = False, nested: bool = False
    ) -> DataPipe:
        """Gives a `(path/member, stream)` pair for each file in each tar, compressed or not.

        `allow_missing_end` accepts a tar that stops between members. `nested` opens the members
        named like archives. `encoding` is that of names which a zip does not mark as UTF-8.
        """
        options = encoding or "", bool(allow_missing_end), bool(nested)
        return _by_function(self, "read_from_tar", *options)

    def read_from_zip(
        self, *, encoding: str | None = None, allow_missing_end: bool = False, nested: bool = False
    ) -> DataPipe:
        """Gives a `(path/member, stream)` pair for each file in each zip. See `read_from_tar`."""
        options = encoding or "", bool(allow_missing_end), bool(nested)
        return _by_function(self, "read_from_zip", *options)

    def read_from_archive(
        self, *, encoding: str | None = None, allow_missing_end: bool = False, nested: bool = False
    ) -> DataPipe:
        """Gives a `(path/member, stream)` pair for each file in each tar, zip or 7z.

        Any other compressed file has one member. The options are those of `read_from_tar`.
        """
        options = encoding or "", bool(allow_missing_end), bool(nested)
        return _by_function(self, "read_from_archive", *options)

    def group_by_key(self, *, last_dot: bool = False) -> DataPipe:
        """Makes a dict of neighbouring files whose names agree up to the first dot, or the last."""
        return _by_function(self, "group_by_key", bool(last_dot))

    def decode(
        self,
        mode: _images.Mode = "RGB",
        *,
        field_modes: Mapping[str, _images.Mode] | None = None,
        apply_exif_orientation: bool = False,
        allow_truncated: bool = False,
        fast: bool = False,
        sample_rate: int | None = None,
        mono: bool = False,
        pickles: Names = (),
        only: Names | None = None,
    ) -> DataPipe:
        """Decodes the fields of dicts, or `(path, stream)` pairs, by their extensions.

        Under any other name, images and audio are known by their content. The options for them are
        those of `hr.io.decode_image` and `decode_audio`, and `field_modes` gives fields a mode of
        their own: `{"mask.png": "P"}`. The fields named in `pickles` are unpickled, which can run
        any code. With `only`, other fields stay as they are. A name also stands for the fields that
        end in a dot and that name. With `fast`, a JPEG that a later transform shrinks by half or
        more is decoded at a smaller scale, which changes its pixels slightly.
        """
        image = _images.options(mode, apply_exif_orientation, allow_truncated, fast)
        modes = dict(field_modes or {})
        names = _arguments.extensions(modes, "field_modes")
        fields = {name: _images.options(modes[name]) for name in names}
        chosen = [] if only is None else _arguments.extensions(only, "only")
        if only is not None and not chosen:
            raise ValueError("only must name at least one field, or be None for all")
        pickled = _arguments.extensions(pickles, "pickles")
        options = image, fields, _rate(sample_rate), bool(mono), chosen, pickled
        return Stage([self], partial(_building.decode, options))

    def shuffle(
        self, buffer_size: int | None = None, *, block: int | None = None, lanes: int = LANES
    ) -> DataPipe:
        """Reorders each epoch, by the loader's seed.

        With no argument it is a whole permutation, which needs random access. With `buffer_size`,
        samples pass through a buffer, and the archives upstream are permuted too. With `block`,
        runs of that many neighbours stay together and `lanes` of them are read side by side, which
        keeps remote reads large.
        """
        if block is None:
            if lanes != LANES:
                raise ValueError("shuffle() takes lanes only with a block")
            add = operator.methodcaller("shuffle", _arguments.optional_int(buffer_size))
            return Stage([self], add, shuffles=True)
        if buffer_size is not None:
            raise ValueError("shuffle() takes a buffer_size or a block; for both, call it twice")
        sizes = operator.index(block), operator.index(lanes)
        return Stage([self], partial(_building.through, "block_shuffle_pipe", sizes), shuffles=True)

    def shard(
        self,
        rank: int | None = None,
        world_size: int | None = None,
        remainder: Remainder = "pad",
        *,
        mark: str | None = None,
    ) -> DataPipe:
        """Keeps one rank's share of each epoch: every `world_size`-th sample, from `rank` on.

        Those two come by default from torch.distributed, or from the variables of torchrun, Open
        MPI or Slurm. Where the samples do not go round, "pad" repeats the first ones, "drop" leaves
        out the last, and "uneven" gives some ranks one fewer. With `mark`, each sample says whether
        it is padding: a dict in that field, and anything else in one more item of a tuple.
        """
        rule = _arguments.choice("remainder", remainder, Remainder)
        if mark is not None and not (isinstance(mark, str) and mark):
            raise TypeError(f"mark must be the name of a field, not {mark!r}")
        if (group := process_group()) is not None:
            rank = group.get_rank() if rank is None else rank
            world_size = group.get_world_size() if world_size is None else world_size
        given = _arguments.optional_int(rank), _arguments.optional_int(world_size)
        # Read once, since a worker on another machine has other variables.
        share = _C.last_share(_C.shard_pipe(native_of(self), *given, rule, ""))
        return _by_function(self, "shard_pipe", *share, rule, mark or "")

    def with_epoch(self, length: int) -> DataPipe:
        """Gives exactly `length` samples an epoch. An input that has fewer starts again."""
        return _by_function(self, "fixed_length_pipe", operator.index(length))

    def map(
        self, fn: Callable[[Any], Any], key: Keys = None, *, batch_size: int | None = None
    ) -> DataPipe:
        """Applies `fn` to each sample, or to its field `key`. Several keys share their draws.

        With `batch_size`, it is given lists of that many, and returns as many.
        """
        given = _arguments.function(fn, "map()"), _arguments.keys(key)
        if batch_size is None:
            return Stage([self], partial(_building.map_samples, *given))
        return Stage([self], partial(_building.map_batches, *given, operator.index(batch_size)))

    def flat_map(self, fn: Callable[[Any], Iterable[Any]], key: Key | None = None) -> DataPipe:
        """Gives the items that `fn` returns or yields for each sample.

        With `key`, it is given that field, and each item takes the field's place in a copy.
        """
        given = _arguments.function(fn, "flat_map()"), _arguments.keys(key)
        return Stage([self], partial(_building.flat_map, *given))

    def filter(self, filter_fn: Callable[[Any], Any], key: Key | None = None) -> DataPipe:
        """Keeps the samples for which `filter_fn` is true, given each or its field `key`.

        Of a dict or a tuple, only the fields that it takes are read and decoded.
        """
        given = _arguments.function(filter_fn, "filter()"), _arguments.keys(key)
        return _by_method(self, "filter", *given)

    def select(self, *fields: Names) -> DataPipe:
        """Keeps these fields alone. Of alternatives, "jpg;png", the first there is taken."""
        return _by_method(self, "select", _arguments.names(*fields))

    def rename(self, /, **names: str) -> DataPipe:
        """Gives fields new names, as in `image="jpg;png"`. The other fields stay."""
        fields = [";".join(_arguments.names(field)) for field in names.values()]
        return _by_method(self, "rename", list(names), fields)

    def to_tuple(self, *fields: Names) -> DataPipe:
        """Makes each sample a tuple of these fields. One string may name several: "jpg;png cls"."""
        spaced = fields[0].split() if len(fields) == 1 and isinstance(fields[0], str) else None
        return _by_method(self, "to_tuple", _arguments.names(*(spaced or fields)))

    def as_stream(self, *fields: Names) -> DataPipe:
        """Leaves these fields as seekable files, which would otherwise be read whole."""
        return _by_method(self, "as_stream", _arguments.names(*fields))

    def batch(self, batch_size: int, drop_last: bool = False) -> DataPipe:
        """Makes lists of `batch_size` samples. `drop_last` leaves out a shorter last one."""
        return _by_method(self, "batch", operator.index(batch_size), bool(drop_last))

    def collate(self, collate_fn: Callable[[Any], Any] | None = None) -> DataPipe:
        """Stacks each list of samples: strictly, or with a `Collate` or another function."""
        if collate_fn is None or collate_fn is default_collate:
            collate_fn = Collate()
        function = _arguments.function(collate_fn, "collate()")
        return Stage([self], partial(_building.collate, function))

    def unbatch(self, *, collated: bool | None = None) -> DataPipe:
        """Gives the samples of each list or collated batch.

        `collated` says whether a list holds a batch's fields. By default it does after `collate()`.
        """
        return _by_method(self, "unbatch", None if collated is None else bool(collated))

    def bucket(
        self,
        max_tokens: int,
        key: Key | None = None,
        *,
        len_fn: Callable[[Any], int] | None = None,
        buffer_size: int = 1000,
        max_batch_size: int | None = None,
    ) -> DataPipe:
        """Makes lists of samples of similar length, whose count times their longest fits a budget.

        The length is that of the sample or of its field `key`, or what `len_fn` says of that. Each
        `buffer_size` samples are sorted together, and their lists come in random order.
        """
        field = None if key is None else _arguments.keys([key])[0]
        measure = None if len_fn is None else _arguments.function(len_fn, "len_fn")
        sizes = operator.index(buffer_size), _arguments.optional_int(max_batch_size)
        return _by_method(self, "bucket", operator.index(max_tokens), field, measure, *sizes)

    def pack(
        self,
        length: int,
        key: Names | None = None,
        *,
        overlong: Overlong = "error",
        dense: bool = False,
        eos: int | None = None,
        dtype: Any = None,
        pad_value: float | Mapping[str, float] = 0,
        buffer_rows: int = 100,
    ) -> DataPipe:
        """Joins sequences into dicts of tensors of exactly `length`.

        A row has the fields `key`, by default all, with "segment_ids" and "position_ids". Samples
        stay whole, and one that is too long is an "error", or else `overlong` says to "truncate",
        "split" or "drop" it. With `dense` they are joined in order, and cut wherever a row ends.
        `eos` is appended to each sample that does not end with it, and integers are converted to
        `dtype`. `pad_value` is one number, or a dict by field in which the default is 0.
        """
        fields = [] if key is None else _arguments.names(key)
        rules = _arguments.choice("overlong", overlong, Overlong), bool(dense)
        tokens = _arguments.optional_int(eos), _arguments.dtype(dtype)
        rest = *_arguments.pads(pad_value), operator.index(buffer_rows)
        return _by_method(self, "pack", operator.index(length), fields, *rules, *tokens, *rest)

    def segment(self, eos: int, key: str = "tokens", *, dtype: Any = None) -> DataPipe:
        """Adds `pack`'s "segment_ids" and "position_ids" to rows that are packed already.

        A document ends with each `eos` in the field `key`, which is converted to `dtype`.
        """
        if not isinstance(key, str):
            raise TypeError(f"segment() takes the name of one field, not {key!r}")
        return _by_method(self, "segment", operator.index(eos), key, _arguments.dtype(dtype))

    def concat(self, *others: Any) -> DataPipe:
        """Gives this pipe's samples, and then those of each other one."""
        return _joined([self, *others], "concat")

    def zip(self, *others: Any) -> DataPipe:
        """Gives tuples of a sample of each pipe, until the shortest ends."""
        return _joined([self, *others], "zip")

    def interleave(self, *others: Any) -> DataPipe:
        """Gives a sample of each pipe in turn, passing over those that have ended."""
        return _joined([self, *others], "interleave")

    def mix(
        self,
        *others: Any,
        weights: Iterable[float] | None = None,
        on_end: OnEnd = "drain",
        seed: int = 0,
    ) -> DataPipe:
        """Draws each sample from this pipe or another, by `weights`, the first of which is its own.

        On drawing one that has ended, "drain" goes on with the others, "stop" ends, and "restart"
        starts it again until all have ended once. `seed` joins the loader's seed and the epoch.
        """
        pipes = [self, *others]
        shares = [1.0] * len(pipes) if weights is None else [float(weight) for weight in weights]
        if len(shares) != len(pipes):
            raise ValueError(
                f"mix() has {len(pipes)} pipes, its own input included, but {len(shares)} weights"
            )
        rule = _arguments.choice("on_end", on_end, OnEnd)
        return _joined(pipes, "mix", shares, rule, operator.index(seed) % 2**64)

    def take(self, count: int) -> DataPipe:
        """Gives the first `count` samples."""
        return _by_method(self, "take", operator.index(count))

    def skip(self, count: int) -> DataPipe:
        """Gives all but the first `count` samples."""
        return _by_method(self, "skip", operator.index(count))

    def repeat(self, count: int | None = None) -> DataPipe:
        """Makes `count` passes, or passes without end, each with its own order and draws."""
        return _by_method(self, "repeat", _arguments.optional_int(count))

    def enumerate(self, start: int = 0) -> DataPipe:
        """Gives `(index, sample)` pairs."""
        return _by_method(self, "enumerate", operator.index(start))

    def cache(self, max_bytes: int = 2**30) -> DataPipe:
        """Keeps samples, read and decoded, until they fill `max_bytes` that all workers share.

        It refuses random stages before it, and trusts that functions there draw nothing.
        """
        return _by_method(self, "cache", _C.SampleStore(operator.index(max_bytes)))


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


class Stage(DataPipe):
    """A pipe that `add` makes of the native forms of its `inputs`."""

    def __init__(
        self, inputs: Iterable[Any], add: Callable[..., _C.Pipe], *, shuffles: bool = False
    ) -> None:
        self._inputs, self._add = tuple(inputs), add
        self._shuffles = shuffles or any(map(_foreign.shuffles, self._inputs))
        # A wrong argument is then reported where it was written.
        if not self._build().has_random_access():
            _foreign.mark_as_stream(self)

    def _build(self) -> _C.Pipe:
        return self._add(*map(native_of, self._inputs))

    def __getstate__(self) -> Any:
        return _release.stamped(self, vars(self))


def _by_method(source: Any, name: str, *arguments: Any) -> Stage:
    return Stage([source], operator.methodcaller(name, *arguments))


def _by_function(source: Any, name: str, *arguments: Any) -> Stage:
    return Stage([source], partial(_building.through, name, arguments))


def _joined(inputs: Iterable[Any], name: str, *arguments: Any) -> Stage:
    return Stage(inputs, partial(_building.join, name, arguments))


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
