"""Quasirandom points, under the names of `torch.quasirandom`."""

from __future__ import annotations

import operator
from typing import Any, Self

from . import _C, _random
from ._C import Tensor

__all__ = ["SobolEngine"]
__dir__ = __all__.copy


class SobolEngine:
    """Sobol's points in [0, 1) ** dimension, from Joe and Kuo's direction numbers.

    `scramble` makes them random, and no less even. Without a `seed`, it draws on the default
    generator. There are 2 ** MAXBIT points, in up to MAXDIM dimensions.
    """

    MAXBIT = 30
    MAXDIM = 21201

    def __init__(self, dimension: int, scramble: bool = False, seed: int | None = None) -> None:
        self.dimension = _integer("dimension", dimension)
        self.scramble = bool(scramble)
        self.seed = seed
        bits = None if seed is None else _random.as_seed(seed)
        self._native = _C.SobolEngine(self.dimension, self.scramble, bits)

    @property
    def num_generated(self) -> int:
        """How many points have been drawn or passed over."""
        return self._native.num_generated()

    def draw(self, n: int = 1, out: Tensor | None = None, dtype: _C.dtype | None = None) -> Tensor:
        """The next `n` points, one a row."""
        return _into(out, self._native.draw(_integer("n", n), dtype))

    def draw_base2(
        self, m: int, out: Tensor | None = None, dtype: _C.dtype | None = None
    ) -> Tensor:
        """The next 2 ** m points, which must bring the total to a power of two."""
        return _into(out, self._native.draw_base2(_integer("m", m), dtype))

    def reset(self) -> Self:
        """Goes back to the first point, and returns the engine."""
        self._native.reset()
        return self

    def fast_forward(self, n: int) -> Self:
        """Passes over `n` points at once, and returns the engine."""
        self._native.fast_forward(_integer("n", n))
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_native": (self._native.seed(), self.num_generated)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        seed, position = state["_native"]
        self._native = _C.SobolEngine(self.dimension, self.scramble, seed)
        self.fast_forward(position)

    def __repr__(self) -> str:
        scramble = ", scramble=True" * self.scramble
        seed = "" if self.seed is None else f", seed={self.seed}"
        return f"{type(self).__name__}(dimension={self.dimension}{scramble}{seed})"


def _integer(name: str, value: int) -> int:
    number = operator.index(value)
    if number.bit_length() > 63:
        raise ValueError(f"SobolEngine: {name} is {number}, which is far out of range")
    return number


def _into(out: Tensor | None, points: Tensor) -> Tensor:
    return points if out is None else out.resize_(points.shape).copy_(points)
