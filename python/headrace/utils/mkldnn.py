"""Modules for inference, whose convolutions keep their weights in oneDNN's packed layout."""

from __future__ import annotations

import copy
from typing import Any, TypeVar

from .._C import Tensor
from .._C import dtype as _dtype
from .._ops import private
from ..nn import Conv1d, Conv2d, Conv3d, Module
from ..nn._convolution import _Plain

__all__ = ["MkldnnConv1d", "MkldnnConv2d", "MkldnnConv3d", "to_mkldnn"]
__dir__ = __all__.copy

_M = TypeVar("_M", bound=Module)


def _check_dtype(name: str, dtype: _dtype) -> None:
    if dtype != _dtype.float32:
        raise ValueError(f"{name}: dtype must be float32, not {dtype}")


class _Packed(_Plain):
    _dense: type[_Plain]
    _packed: Tensor

    def __init__(self, dense_module: _Plain, dtype: _dtype = _dtype.float32) -> None:
        name = type(self).__name__
        if not isinstance(dense_module, self._dense):
            wanted, given = self._dense.__name__, type(dense_module).__name__
            raise TypeError(f"{name}: dense_module must be a {wanted}, not {given}")
        _check_dtype(name, dtype)
        vars(self).update(vars(copy.deepcopy(dense_module)))
        self._take_over()

    def _take_over(self) -> None:
        """Turns what was a plain convolution's state into this class's."""
        weight = vars(self)["weight"]
        self._pack(weight)
        del self.weight
        if (bias := self.bias) is not None:
            del self.bias
            self.register_buffer("bias", bias.detach())

    def _layout(self) -> tuple[Any, ...]:
        return self.stride, self.dilation, self.groups

    def _shape(self) -> tuple[int, ...]:
        return self.out_channels, self.in_channels // self.groups, *self.kernel_size

    def _pack(self, weight: Tensor) -> None:
        self._packed = private._pack_convolution(weight.detach(), *self._layout())

    def _unpacked(self) -> Tensor:
        return private._unpack_convolution(self._packed, self._shape(), *self._layout())

    def _convolve(self, input: Tensor, weight: Tensor, bias: Tensor | None, *window: Any) -> Tensor:
        stride, padding, *rest = window
        padding = (0, padding) if isinstance(padding, str) else (padding, None)
        return private._convolve_packed(input, weight, bias, self._shape(), stride, *padding, *rest)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self._packed, self.bias)

    # The packed layout suits one processor, so what leaves the module is the plain weight.

    def _tensors_of_state(self) -> dict[str, Tensor]:
        return {"weight": self._unpacked(), **super()._tensors_of_state()}

    def _take_from_state(self, name: str, given: Any, settings: dict[str, Any]) -> str | None:
        if name != "weight":
            return super()._take_from_state(name, given, settings)
        vars(self)[name] = self._unpacked()
        try:
            return super()._take_from_state(name, given, settings)
        finally:
            self._pack(vars(self).pop(name).float())

    def _restore_in_state(self, name: str, tensor: Tensor) -> None:
        if name == "weight":
            self._pack(tensor)
        else:
            super()._restore_in_state(name, tensor)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_packed": self._unpacked()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._pack(self._packed)


class MkldnnConv1d(_Packed):
    """A copy of a `Conv1d` with its weight packed."""

    _dense = Conv1d
    _rank = 1
    _function = _Packed._convolve


class MkldnnConv2d(_Packed):
    """A copy of a `Conv2d` with its weight packed."""

    _dense = Conv2d
    _rank = 2
    _function = _Packed._convolve


class MkldnnConv3d(_Packed):
    """A copy of a `Conv3d` with its weight packed."""

    _dense = Conv3d
    _rank = 3
    _function = _Packed._convolve


_PACKED: dict[type, type[_Packed]] = {
    packed._dense: packed for packed in (MkldnnConv1d, MkldnnConv2d, MkldnnConv3d)
}


def to_mkldnn(module: _M, dtype: _dtype = _dtype.float32) -> _M:
    """A copy of `module` for inference, in which each Conv1d, Conv2d and Conv3d is packed.

    It takes ordinary tensors, and its `state_dict` is the same as that of `module`.
    """
    if not isinstance(module, Module):
        raise TypeError(f"to_mkldnn: module must be a Module, not {type(module).__name__}")
    _check_dtype("to_mkldnn", dtype)
    copied = copy.deepcopy(module)
    for layer in copied.modules():
        # A subclass may use its weight in ways of its own.
        if (packed := _PACKED.get(type(layer))) is not None:
            layer.__class__ = packed
            layer._take_over()
    return copied
