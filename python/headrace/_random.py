"""Generators of random numbers."""

from __future__ import annotations

import operator
import os
import struct
from typing import Any, Self

from . import _C, _places
from ._C import Tensor

# The version of the format, the seed, and how many draws have been made.
_STATE = struct.Struct("<QQQ")
_FORMAT = 1


def as_seed(number: Any) -> int:
    return operator.index(number) % 2**64


class Generator(_C.Generator):
    """A seeded source of randomness for operators, samplers, loaders and `random_split`."""

    __module__ = "headrace"
    device = _places.device("cpu")

    def __init__(self, device: _places.device | str = "cpu") -> None:
        # Any generator serves any device, so this is only a label.
        if (place := _places.device(device)).type != "cpu":
            self.device = place
        super().__init__(False)

    def manual_seed(self, seed: int) -> Self:
        """Starts anew from `seed`, and returns the generator."""
        self._set_state(as_seed(seed), 0)
        return self

    def seed(self) -> int:
        """Starts anew from a seed that the operating system picks, and returns that."""
        return self.manual_seed(int.from_bytes(os.urandom(8))).initial_seed()

    def initial_seed(self) -> int:
        """The seed that it last started from."""
        return self._state()[0]

    def get_state(self) -> Tensor:
        """Its state, as a uint8 tensor."""
        return _C.from_nested(list(_STATE.pack(_FORMAT, *self._state())), _C.dtype.uint8)

    def set_state(self, new_state: Tensor) -> Self:
        """Goes on from what `get_state` gave, and returns the generator."""
        if not isinstance(new_state, Tensor) or new_state.dtype != _C.dtype.uint8:
            raise TypeError("a generator's state must be a uint8 tensor")
        if new_state.shape != (_STATE.size,):
            raise RuntimeError(
                f"a generator's state has {_STATE.size} bytes, not {new_state.shape}"
            )
        version, *state = _STATE.unpack(bytes(new_state.tolist()))
        if version != _FORMAT:
            raise RuntimeError(f"the generator's state has format {version}, not {_FORMAT}")
        self._set_state(*state)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (type(self), self._state()), vars(self) or None


def _restored(kind: type[Generator], state: tuple[int, int] | None) -> Generator:
    """Without a state, this is the native default generator."""
    generator = kind.__new__(kind)
    _C.Generator.__init__(generator, state is None)
    if state is not None:
        generator._set_state(*state)
    return generator


default_generator = _restored(Generator, None)
default_generator.seed()


def manual_seed(seed: int) -> Generator:
    """Seeds the generator that operators use when they are given none, and returns it."""
    return default_generator.manual_seed(seed)


def seed() -> int:
    """Seeds the default generator from the operating system, and returns the seed."""
    return default_generator.seed()


def initial_seed() -> int:
    """The seed that the default generator last started from."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """The state of the default generator."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Has the default generator go on from what `get_rng_state` gave."""
    default_generator.set_state(new_state)
