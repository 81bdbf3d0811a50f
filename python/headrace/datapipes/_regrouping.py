"""The stages that compute in the workers, and then change how many samples there are."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .. import _C, _samples
from ._fields import names_in
from ._pipe import Key
from ._stages import _checked, _choice, _keys, _Stage


def _giving_lists(function: Callable[[Any], Any], stage: str) -> _C.Transform:
    def listed(argument: Any) -> list[Any]:
        result = function(argument)
        # These can be looped over, but their letters or keys are never what was meant.
        if result is None or isinstance(result, (str, bytes, Mapping)):
            raise TypeError(f"{stage} needs a list from its function, not {type(result).__name__}")
        return list(result)

    listed.__name__ = _samples.function_name(function)
    return _C.python_transform(listed, "headrace")


class FlatMapper(_Stage):
    """The items that `fn` returns or yields for each sample.

    With `key`, it is given that field, and each item takes the field's place in a copy.
    """

    def __init__(
        self, datapipe: Any, fn: Callable[[Any], Iterable[Any]], key: Key | None = None
    ) -> None:
        self.fn = _checked(fn, "flat_map()")
        self._keys = _keys(key)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.flat_map(_giving_lists(self.fn, "flat_map()"), self._keys)


class BatchMapper(_Stage):
    """Gives `fn` lists of `batch_size` samples, or of their field `key`. It returns as many."""

    def __init__(
        self,
        datapipe: Any,
        fn: Callable[[list[Any]], Iterable[Any]],
        batch_size: int,
        key: Key | Iterable[Key] | None = None,
    ) -> None:
        self.fn = _checked(fn, "map()")
        self.batch_size = operator.index(batch_size)
        self._keys = _keys(key)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        function = _giving_lists(self.fn, "map() with a batch_size")
        return pipe.map_batches(function, self._keys, self.batch_size)


class UnBatcher(_Stage):
    """The samples of each list or collated batch.

    `collated` says whether a list holds a batch's fields. By default it does after `collate()`.
    """

    def __init__(self, datapipe: Any, *, collated: bool | None = None) -> None:
        self.collated = None if collated is None else bool(collated)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.unbatch(self.collated)


class MaxTokenBucketizer(_Stage):
    """Lists of samples of similar length, whose count times their longest is within `max_tokens`.

    The length is that of the sample or of its field `key`, or what `len_fn` says of that. Each
    `buffer_size` samples are sorted together, and their lists come in random order.
    """

    def __init__(
        self,
        datapipe: Any,
        max_tokens: int,
        key: Key | None = None,
        *,
        len_fn: Callable[[Any], int] | None = None,
        buffer_size: int = 1000,
        max_batch_size: int | None = None,
    ) -> None:
        self.max_tokens = operator.index(max_tokens)
        self.key = None if key is None else _keys([key])[0]
        self.len_fn = None if len_fn is None else _checked(len_fn, "len_fn")
        self.buffer_size = operator.index(buffer_size)
        self.max_batch_size = None if max_batch_size is None else operator.index(max_batch_size)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        sizes = self.buffer_size, self.max_batch_size
        return pipe.bucket(self.max_tokens, self.key, self.len_fn, *sizes)


class Packer(_Stage):
    """Dicts of tensors of exactly `length`: the fields `keys`, "segment_ids" and "position_ids".

    Samples stay whole, and one that is too long is an "error", or else `overlong` says to
    "truncate", "split" or "drop" it. With `dense` they are joined in order, and cut wherever a row
    ends. `pad_value` is one number, or a dict by field in which the default is 0.
    """

    def __init__(
        self,
        datapipe: Any,
        length: int,
        keys: str | Iterable[str] = (),
        *,
        overlong: str = "error",
        dense: bool = False,
        pad_value: float | Mapping[str, float] = 0,
        buffer_rows: int = 100,
    ) -> None:
        self.length = operator.index(length)
        self._fields = names_in([keys])
        self._overlong = _choice("overlong", overlong, ("error", "truncate", "split", "drop"))
        self.dense = bool(dense)
        self._pads: tuple[float, list[tuple[str, float]]] = (
            (0.0, [(name, float(value)) for name, value in pad_value.items()])
            if isinstance(pad_value, Mapping)
            else (float(pad_value), [])
        )
        self.buffer_rows = operator.index(buffer_rows)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        rules = self._overlong, self.dense
        return pipe.pack(self.length, self._fields, *rules, *self._pads, self.buffer_rows)
