"""Adds to a native pipe the stages that take more than a call of one of its methods.

A stage keeps one of these with its arguments, which can be pickled where a native pipe cannot.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable, Mapping
from io import BytesIO
from typing import Any

from .. import _C, _samples
from .._collate import Collate
from .._errors import DataError
from .._seeding import GlobalGenerators
from ..transforms._lowering import native_transform
from ._arguments import Key

Function = Callable[[Any], Any]

# How the files of torch.save start: as a zip, or before that with a pickled magic number.
_TORCH_STARTS = (b"PK\3\4", b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19")


def overrides(thing: object, base: type, *methods: str) -> bool:
    return any(
        getattr(type(thing), name, None) is not getattr(base, name, None) for name in methods
    )


def through(name: str, arguments: tuple[Any, ...], pipe: _C.Pipe) -> _C.Pipe:
    """By the native function `name`."""
    built: _C.Pipe = getattr(_C, name)(pipe, *arguments)
    return built


def join(name: str, arguments: tuple[Any, ...], first: _C.Pipe, *others: _C.Pipe) -> _C.Pipe:
    """By the method `name`, which takes a list of other pipes."""
    built: _C.Pipe = getattr(first, name)(list(others), *arguments)
    return built


def _seed_generators(seed: int) -> Callable[[], None]:
    generators = GlobalGenerators()
    generators.save()
    generators.seed(seed)
    return generators.restore


def map_samples(function: Function, keys: list[Key], pipe: _C.Pipe) -> _C.Pipe:
    transform = native_transform(function)
    if len(keys) > 1:
        transform = _C.seeded(transform, _seed_generators)
    return pipe.map(transform, keys)


def _giving_lists(function: Function, stage: str) -> _C.Transform:
    def listed(argument: Any) -> list[Any]:
        result = function(argument)
        # These can be looped over, but their letters or keys are never what was meant.
        if result is None or isinstance(result, (str, bytes, Mapping)):
            raise TypeError(f"{stage} needs a list from its function, not {type(result).__name__}")
        return list(result)

    listed.__name__ = _samples.function_name(function)
    return _C.python_transform(listed, "headrace")


def map_batches(function: Function, keys: list[Key], size: int, pipe: _C.Pipe) -> _C.Pipe:
    return pipe.map_batches(_giving_lists(function, "map() with a batch_size"), keys, size)


def flat_map(function: Function, keys: list[Key], pipe: _C.Pipe) -> _C.Pipe:
    return pipe.flat_map(_giving_lists(function, "flat_map()"), keys)


def collate(function: Function, pipe: _C.Pipe) -> _C.Pipe:
    if isinstance(function, Collate) and not overrides(function, Collate, "__call__"):
        return pipe.collate(function._native())
    return pipe.map(_C.python_transform(function, "headrace"), [])


def _unpickle(field: tuple[bytes, str]) -> Any:
    data, subject = field
    try:
        if not data.startswith(_TORCH_STARTS):
            return pickle.loads(data)
        import torch

        return torch.load(BytesIO(data), map_location="cpu", weights_only=False)
    except (ImportError, MemoryError):
        raise  # The sample is not at fault.
    except Exception as error:
        raise DataError(f"{subject} cannot be unpickled: {error!r}") from error


def decode(options: tuple[Any, ...], pipe: _C.Pipe) -> _C.Pipe:
    return through("decode", (*options, _C.python_transform(_unpickle, "headrace")), pipe)
