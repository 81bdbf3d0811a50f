"""The layers as functions, under the names of `torch.nn.functional`."""

from collections.abc import Callable as _Callable

from .._C import Tensor as _Tensor
from .._ops import nn as _native
from .._ops.nn import *  # noqa: F403
from . import _spellings  # noqa: F401

__all__ = ["celu_", "selu_", "triplet_margin_with_distance_loss"]
__all__ += _native.__all__


def celu_(input: _Tensor, alpha: float = 1.0) -> _Tensor:
    """`celu`, in place."""
    return _native.celu(input, alpha, inplace=True)


def selu_(input: _Tensor) -> _Tensor:
    """`selu`, in place."""
    return _native.selu(input, inplace=True)


def triplet_margin_with_distance_loss(
    anchor: _Tensor,
    positive: _Tensor,
    negative: _Tensor,
    *,
    distance_function: _Callable[[_Tensor, _Tensor], _Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> _Tensor:
    """`triplet_margin_loss` with any distance. The default is `pairwise_distance`."""
    if margin <= 0:
        raise ValueError(
            f"triplet_margin_with_distance_loss: margin must be positive, not {margin}"
        )
    distance = _native.pairwise_distance if distance_function is None else distance_function
    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = far.minimum(distance(positive, negative))
    return _native.margin_ranking_loss(
        far, near, far.new_ones(far.shape), margin, reduction=reduction
    )
