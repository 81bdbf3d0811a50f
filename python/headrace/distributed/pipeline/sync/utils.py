"""Cutting a model into stages."""

from __future__ import annotations

from collections.abc import Sequence

from ...._places import device as _device
from ....nn import Sequential
from ._stage import layers_of, stage_of

__all__ = ["partition_model"]
__dir__ = __all__.copy


def partition_model(
    module: Sequential,
    balance: Sequence[int],
    devices: Sequence[_device | str | int] | None = None,
) -> Sequential:
    """A `Sequential` of stages for `Pipe`. Stage i has `balance[i]` layers, on `devices[i]`.

    By default stage i goes to GPU i. The layers are those of `module`, and are moved.
    """
    layers = layers_of(module)
    if any(count < 1 for count in balance) or sum(balance) != len(layers):
        raise ValueError(
            f"balance must be positive numbers that add up to the module's {len(layers)} layers, "
            f"not {list(balance)}"
        )
    places = range(len(balance)) if devices is None else devices
    if len(places) < len(balance):
        raise IndexError(f"{len(balance)} stages need as many devices, and there are {len(places)}")
    stages = []
    for count, place in zip(balance, places, strict=False):
        stages.append(stage_of(layers[:count]).to(place))
        del layers[:count]
    return Sequential(*stages)
