"""The random generators that a loader or its sampler draws from, saved and restored by name."""

from __future__ import annotations

import array
import random
import sys
from collections.abc import Iterable
from typing import Any

from .._peers import is_torch_generator
from .._random import Generator, default_generator
from .._stateful import decode, encode

# Others draw from these too.
GLOBAL = ("torch", "numpy", "random", "headrace")


def _get(generator: Any) -> Any:
    if isinstance(generator, Generator):
        return generator._state()
    if generator is random:
        version, words, spare = random.getstate()
        return version, array.array("I", words).tobytes(), spare
    if is_torch_generator(generator):
        return generator.get_state()
    return generator.get_state(legacy=False)


def _set(generator: Any, state: Any) -> None:
    if isinstance(generator, Generator):
        generator._set_state(*state)
    elif generator is random:
        random.setstate((state[0], tuple(array.array("I", state[1])), state[2]))
    else:
        generator.set_state(state)


def _seeded_alike(generator: Any, state: Any) -> bool:
    if isinstance(generator, Generator):
        return bool(generator.initial_seed() == state[0])
    if not is_torch_generator(generator):
        return False
    theirs = sys.modules["torch"].Generator(generator.device).set_state(state)
    return bool(generator.initial_seed() == theirs.initial_seed())


class Generators:
    """The global ones, and those that were given to a loader and to its sampler."""

    def __init__(self, of_loader: Any, of_sampler: Any) -> None:
        given = {"loader": of_loader, "sampler": None if of_sampler is of_loader else of_sampler}
        self.private = {
            name: generator
            for name, generator in given.items()
            if isinstance(generator, Generator) or is_torch_generator(generator)
        }

    def _find(self, name: str) -> Any:
        if name == "numpy":
            import numpy.random

            return numpy.random
        if name == "headrace":
            return default_generator
        if name == "torch":
            return getattr(sys.modules.get("torch"), "default_generator", None)
        return random if name == "random" else self.private.get(name)

    def save(self, names: Iterable[str]) -> dict[str, Any]:
        found = {name: self._find(name) for name in names}
        return {name: encode(_get(it)) for name, it in found.items() if it is not None}

    def restore(self, states: dict[str, Any], *, of_another_rank: bool = False) -> None:
        """Ranks that were seeded apart must not be made to draw alike."""
        for name, encoded in states.items():
            state, generator = decode(encoded), self._find(name)
            if generator is not None and (not of_another_rank or _seeded_alike(generator, state)):
                _set(generator, state)
