"""Layers that run together, on one device."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

from ....nn import Module, Sequential


class Stage(Sequential):
    """A `Sequential` in which a layer that returns a tuple gives the next several arguments."""

    def forward(self, *inputs: Any) -> Any:
        value: Any = inputs
        for layer in self:
            value = layer(*value) if isinstance(value, tuple) else layer(value)
        return value


def stage_of(layers: Iterable[tuple[str, Module]]) -> Stage:
    return Stage(OrderedDict(layers))


def layers_of(module: Sequential) -> list[tuple[str, Module]]:
    """Unlike `named_children`, with a layer as often as it is used."""
    if not isinstance(module, Sequential):
        raise TypeError(f"module must be an nn.Sequential, not {type(module).__name__}")
    return list(module._modules.items())
