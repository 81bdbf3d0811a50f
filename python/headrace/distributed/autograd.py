"""Gradients through remote calls, under the names of `torch.distributed.autograd`."""

from __future__ import annotations

from collections.abc import Iterable

from .. import _C
from .._C import Tensor
from .rpc._worker import agent

__all__ = ["backward", "context", "get_gradients"]
__dir__ = __all__.copy


class context:  # noqa: N801
    """In its `with`, which gives its id, this thread's remote calls are recorded for `backward`."""

    def __init__(self) -> None:
        self._native = _C.RpcContext()

    def __enter__(self) -> int:
        return self._native.enter(agent())

    def __exit__(self, *exception: object) -> None:
        self._native.exit()


def backward(context_id: int, roots: Iterable[Tensor], retain_graph: bool = False) -> None:
    """Adds the gradients of the scalar `roots` to the context, on every worker. No `grad` moves."""
    if isinstance(roots, Tensor):
        raise TypeError("roots must be a list of tensors. Write [loss].")
    agent().backward(context_id, list(roots), retain_graph)


def get_gradients(context_id: int) -> dict[Tensor, Tensor]:
    """The gradient that the context has for each leaf on this worker."""
    return dict(agent().gradients(context_id))
