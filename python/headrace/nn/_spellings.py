"""The calls of `torch.nn.functional` that the operators' schemas cannot say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._C import Tensor, dtype
from .._creation import as_tensor
from .._ops import nn, private
from .._spellings import extends

_SIZES = "int | Sequence[int]"


@extends(
    "nn.interpolate",
    signature=f"(input: Tensor, size: {_SIZES} | None = None, "
    "scale_factor: float | Sequence[float] | None = None, mode: str = 'nearest', "
    "align_corners: bool | None = None, recompute_scale_factor: bool | None = None, "
    "antialias: bool = False) -> Tensor",
    summary="`scale_factor` may differ between dimensions.",
)
def _interpolate(
    input: Tensor, size: Any = None, scale_factor: Any = None, *args: Any, **kwargs: Any
) -> Any:
    if not isinstance(scale_factor, Sequence):
        return NotImplemented
    factors = as_tensor(scale_factor, dtype=dtype.float64)
    return private._interpolate(input, size, factors, *args, **kwargs)


def _is_open(input: Any, sizes: Any) -> bool:
    """Whether a None among `sizes` stands for the input's own size."""
    listed = isinstance(input, Tensor) and isinstance(sizes, list | tuple)
    return listed and None in sizes and len(sizes) <= input.ndim


def _sizes_for(input: Tensor, sizes: Any) -> Any:
    if not _is_open(input, sizes):
        return sizes
    return [input.shape[i] if size is None else size for i, size in enumerate(sizes, -len(sizes))]


def _extend_pools(rank: int) -> None:
    def maxima(name: str, return_indices: bool) -> Any:
        return getattr(nn, f"{name}{rank}d_with_indices" if return_indices else f"{name}{rank}d")

    @extends(
        f"nn.max_pool{rank}d",
        signature=f"(input: Tensor, kernel_size: {_SIZES}, stride: {_SIZES} | None = None, "
        f"padding: {_SIZES} = 0, dilation: {_SIZES} = 1, ceil_mode: bool = False, "
        "return_indices: bool = False) -> Any",
        summary="With `return_indices`, also the place of each maximum in its channel.",
    )
    def max_pool(input: Tensor, *args: Any, **options: Any) -> Any:
        window = list(args)
        if len(window) == 6 and "return_indices" not in options:
            options["return_indices"] = window.pop()
        if "return_indices" not in options:
            return NotImplemented
        return maxima("max_pool", options.pop("return_indices"))(input, *window, **options)

    @extends(
        f"nn.adaptive_max_pool{rank}d",
        signature="(input: Tensor, output_size: int | Sequence[int | None], "
        "return_indices: bool = False) -> Any",
        summary="A size of None is the input's. With `return_indices`, also each maximum's place.",
    )
    def adaptive_max_pool(input: Tensor, output_size: Any, return_indices: Any = None) -> Any:
        if return_indices is None and not _is_open(input, output_size):
            return NotImplemented
        return maxima("adaptive_max_pool", return_indices)(input, _sizes_for(input, output_size))

    @extends(
        f"nn.adaptive_avg_pool{rank}d",
        signature="(input: Tensor, output_size: Sequence[int | None]) -> Tensor",
        summary="A size of None is the input's.",
    )
    def adaptive_avg_pool(input: Tensor, output_size: Any) -> Any:
        if not _is_open(input, output_size):
            return NotImplemented
        return getattr(nn, f"adaptive_avg_pool{rank}d")(input, _sizes_for(input, output_size))


for _rank in 1, 2, 3:
    _extend_pools(_rank)


@extends(
    "nn.ctc_loss",
    signature=f"(log_probs: Tensor, targets: Tensor, input_lengths: Tensor | {_SIZES}, "
    f"target_lengths: Tensor | {_SIZES}, blank: int = 0, reduction: str = 'mean', "
    "zero_infinity: bool = False) -> Tensor",
    summary="The lengths may be lists.",
)
def _ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Any,
    target_lengths: Any,
    *args: Any,
    **kwargs: Any,
) -> Any:
    if isinstance(input_lengths, Tensor) and isinstance(target_lengths, Tensor):
        return NotImplemented
    lengths = as_tensor(input_lengths), as_tensor(target_lengths)
    return nn.ctc_loss(log_probs, targets, *lengths, *args, **kwargs)


@extends(
    "nn.gaussian_nll_loss",
    signature="(input: Tensor, target: Tensor, var: Tensor | float, full: bool = False, "
    "eps: float = 1e-06, reduction: str = 'mean') -> Tensor",
    summary="`var` may be one number.",
)
def _gaussian_nll_loss(input: Tensor, target: Tensor, var: Any, *args: Any, **kwargs: Any) -> Any:
    if not isinstance(input, Tensor) or not isinstance(var, int | float):
        return NotImplemented
    return nn.gaussian_nll_loss(input, target, input.new_full(input.shape, var), *args, **kwargs)
