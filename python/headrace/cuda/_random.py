"""Seeds. One generator serves the CPU and every GPU, so these are other names for its functions."""

from __future__ import annotations

from collections.abc import Iterable

from .. import _random
from .._C import Tensor
from .._places import Gpu
from ._devices import device_count


def manual_seed(seed: int) -> None:
    """Seeds the default generator, which the CPU and all GPUs share."""
    _random.manual_seed(seed)


def manual_seed_all(seed: int) -> None:
    """The same as `manual_seed`."""
    manual_seed(seed)


def initial_seed() -> int:
    """The seed that the default generator last started from."""
    return _random.initial_seed()


def get_rng_state(device: Gpu = "cuda") -> Tensor:
    """The state of the default generator."""
    return _random.get_rng_state()


def get_rng_state_all() -> list[Tensor]:
    """`get_rng_state()`, once for each GPU."""
    return [get_rng_state() for _ in range(device_count())]


def set_rng_state_all(new_states: Iterable[Tensor]) -> None:
    """Has the default generator go on from what `get_rng_state_all` gave."""
    for state in new_states:
        set_rng_state(state)


def set_rng_state(new_state: Tensor, device: Gpu = "cuda") -> None:
    """Has the default generator go on from what `get_rng_state` gave."""
    _random.set_rng_state(new_state)
