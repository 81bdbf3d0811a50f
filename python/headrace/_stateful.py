"""Users' datasets and samplers that have `state_dict` and `load_state_dict`, or do not.

As under torchdata's StatefulDataLoader, the methods may be on the object, on its iterator, or on
both. The object is loaded first, then asked for an iterator, and then that is loaded.
"""

from __future__ import annotations

import base64
import collections
import contextlib
import copy
import itertools
import sys
import zlib
from collections.abc import Iterator
from typing import Any

from ._errors import DataError

_TAG = "__headrace__"


def is_stateful(thing: object) -> bool:
    # A `__getattr__` may raise anything for a name that it does not know.
    with contextlib.suppress(Exception):
        return all(callable(getattr(thing, it, None)) for it in ("state_dict", "load_state_dict"))
    return False


def _tagged(kind: str, *parts: Any) -> dict[str, Any]:
    return {_TAG: [kind, *parts]}


def encode(thing: Any) -> Any:
    """A copy that JSON gives back unchanged. What has no such form is copied as it is."""
    kind = type(thing)
    if thing is None or kind in (bool, float, str):
        return thing
    if kind is int:
        return thing if abs(thing) < 2**53 else _tagged("int", hex(thing))
    if kind is list:
        return [encode(item) for item in thing]
    if kind in (tuple, set):
        return _tagged(kind.__name__, *map(encode, thing))
    if kind is dict and _TAG not in thing and all(type(key) is str for key in thing):
        return {key: encode(item) for key, item in thing.items()}
    if kind in (dict, collections.OrderedDict):
        return _tagged(kind.__name__, *(encode(list(pair)) for pair in thing.items()))
    if kind is bytes:
        return _tagged("bytes", base64.b64encode(zlib.compress(thing, 1)).decode())
    numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
    is_array = numpy is not None and (kind is numpy.ndarray or isinstance(thing, numpy.generic))
    if is_array and thing.dtype.kind in "biufc":
        name = "array" if kind.__name__ == "ndarray" else "scalar"
        return _tagged(name, thing.dtype.str, list(thing.shape), encode(thing.tobytes()))
    if torch is not None and kind is torch.Tensor:
        with contextlib.suppress(TypeError, RuntimeError):
            return _tagged("tensor", encode(thing.numpy()))
    return copy.deepcopy(thing)


def decode(thing: Any) -> Any:
    if type(thing) is list:
        return [decode(item) for item in thing]
    if type(thing) is not dict:
        return copy.deepcopy(thing)
    if _TAG not in thing:
        return {key: decode(item) for key, item in thing.items()}
    kind, *parts = decode(thing[_TAG])
    if kind == "int":
        return int(parts[0], 16)
    if kind == "bytes":
        return zlib.decompress(base64.b64decode(parts[0]))
    if kind == "tensor":
        import torch

        return torch.from_numpy(parts[0])
    if kind in ("array", "scalar"):
        import numpy

        array = numpy.frombuffer(parts[2], parts[0]).reshape(parts[1]).copy()
        return array if kind == "array" else array[()]
    containers = {"tuple": tuple, "set": set, "dict": dict, "OrderedDict": collections.OrderedDict}
    return containers[kind](parts)


def capture(source: Any, iterator: Any) -> dict[str, Any] | None:
    """The states of `source` and of its `iterator`, or None if neither has one."""
    parts = {"source": source, "iterator": None if iterator is source else iterator}
    return {name: encode(it.state_dict()) for name, it in parts.items() if is_stateful(it)} or None


def _load(thing: Any, state: dict[str, Any] | None, name: str) -> None:
    if state is None or name not in state:
        return
    if not is_stateful(thing):
        raise DataError(f"the state has a part for a {type(thing).__name__}, which cannot load one")
    thing.load_state_dict(decode(state[name]))


def load(source: Any, state: dict[str, Any] | None) -> None:
    """Gives `source` its own part of what `capture` gave."""
    _load(source, state, "source")


def reopen(source: Any, state: dict[str, Any] | None) -> Iterator[Any]:
    """An iterator that goes on from what `capture` gave."""
    load(source, state)
    iterator: Iterator[Any] = iter(source)
    _load(iterator, state, "iterator")
    return iterator


def skip(iterator: Iterator[Any], count: int) -> bool:
    """Whether it had that many items."""
    return count == 0 or any(True for _ in itertools.islice(iterator, count - 1, count))


def catch_up(source: Any, record: dict[str, Any]) -> None:
    """Leaves `source` as the pass of `record` left it. See `Pass`."""
    if "count" not in record:
        load(source, record["state"])
    elif record["state"] is not None:
        # A generator takes up a loaded state only when it is asked for an item.
        rest = reopen(source, record["state"])
        collections.deque(itertools.islice(rest, None if record["ended"] else 1), 0)


class Pass:
    """One pass over a dataset or a sampler, which goes on from a record if it is given one.

    A record has the `count` of items taken, whether the pass has `ended`, and the last `state`
    from before its end, which was taken at the count `since`. A state from after the end would not
    do: many objects have by then begun their next pass, and others have not. A record that is
    marked `earlier` is of the pass before this one, and only brings the object up to date.
    """

    def __init__(self, source: Any, record: dict[str, Any] | None = None) -> None:
        self._source = source
        self._record: dict[str, Any] = {"state": None, "since": 0, "count": 0, "ended": False}
        if record is not None and (record.get("earlier") or "count" not in record):
            catch_up(source, record)
            record = None
        self._record |= record or {}
        self._before: int = self._record["count"]
        if self._record["ended"]:
            catch_up(source, self._record)
            self.iterator: Iterator[Any] = iter(())
        else:
            self.iterator = reopen(source, self._record["state"])
            self._replay(self._before - self._record["since"])
        self.has_state = is_stateful(source) or is_stateful(self.iterator)

    def _replay(self, count: int) -> None:
        survives_errors = not hasattr(self.iterator, "gi_frame")
        for done in range(count):
            try:
                next(self.iterator)
            except StopIteration:
                raise DataError(
                    f"{type(self._source).__name__} ended after {done} items, and had given "
                    f"{count} when the state was saved"
                ) from None
            except Exception:
                # It was reported when it first happened.
                if not survives_errors:
                    raise

    def save(self, taken: int, ended: bool) -> dict[str, Any]:
        """The record, once `taken` items have come from `iterator`."""
        count = self._before + taken
        self._record = self._record | {"count": count, "ended": ended}
        if self.has_state and not ended:
            self._record |= {"state": capture(self._source, self.iterator), "since": count}
        return self._record
