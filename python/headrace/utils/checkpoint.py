"""Trading time for memory: activations are computed again in the backward pass, and not kept."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from .. import _C
from .._nested import find_nested

__all__ = ["checkpoint", "checkpoint_sequential"]
__dir__ = __all__.copy

_Result = TypeVar("_Result")


def checkpoint(
    function: Callable[..., _Result],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> _Result:
    """`function(*args, **kwargs)`, which is called again when its gradient is needed.

    The second call has the first one's random draws and autocast. `use_reentrant` changes nothing:
    either way this works with `autograd.grad`, and when no argument requires a gradient.
    """
    # Only the first result is wanted, and one that stayed here would keep its own graph alive.
    results: list[_Result] = []
    waiting = [results]

    def run() -> None:
        (waiting.pop() if waiting else []).append(function(*args, **kwargs))

    _C.checkpoint(run, list(find_nested((args, kwargs), _C.Tensor)), preserve_rng_state)
    return results[0]


def _in_turn(steps: Sequence[Callable[[Any], Any]], value: Any) -> Any:
    for step in steps:
        value = step(value)
    return value


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    *,
    preserve_rng_state: bool = True,
) -> Any:
    """Runs a `Sequential` or a list, as `segments` parts; all but the last are checkpointed."""
    steps = list(functions)
    if not 1 <= segments <= len(steps):
        raise ValueError(f"{len(steps)} steps cannot be cut into {segments} segments")
    length = len(steps) // segments
    last = length * (segments - 1)
    for first in range(0, last, length):
        part = functools.partial(_in_turn, steps[first : first + length])
        input = checkpoint(part, input, preserve_rng_state=preserve_rng_state)
    return _in_turn(steps[last:], input)
