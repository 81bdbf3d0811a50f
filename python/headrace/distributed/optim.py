"""One optimiser for parameters that several workers own."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .. import _C
from .._C import Tensor
from .rpc import RRef, _registry
from .rpc._worker import agent

__all__ = ["DistributedOptimizer"]
__dir__ = __all__.copy


class DistributedOptimizer:
    """Has each owner make an `optimizer_class`: one of `headrace.optim`, or a registered one."""

    def __init__(
        self, optimizer_class: type, params_rref: Iterable[RRef[Tensor]], *args: Any, **kwargs: Any
    ) -> None:
        args = (_registry.optimizer_name(optimizer_class), *args)
        self._native = _C.RpcOptimizer(
            agent(), _registry.OPTIMIZER, list(params_rref), args, kwargs
        )

    def step(self, context_id: int) -> None:
        """Steps on every owner with the context's gradients there, and waits for them all."""
        self._native.step(context_id)
