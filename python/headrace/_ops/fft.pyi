# Written by scripts/describe_operators.py from the operators' definitions.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="overload-overlap, overload-cannot-match"
import builtins
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, overload

from headrace import return_types as _return_types
from headrace._C._tensor import Size, Tensor, _Number
from headrace._C._tensor import dtype as _dtype
from headrace._places import device as _device
from headrace._places import memory_format as _memory_format
from headrace._random import Generator

__all__ = ['fft', 'fft2', 'fftfreq', 'fftn', 'fftshift', 'hfft', 'hfft2', 'hfftn', 'ifft', 'ifft2', 'ifftn', 'ifftshift', 'ihfft', 'ihfft2', 'ihfftn', 'irfft', 'irfft2', 'irfftn', 'rfft', 'rfft2', 'rfftfreq', 'rfftn']

def fft(input: Tensor, n: builtins.int | None=None, dim: builtins.int | builtins.str=-1, norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The Fourier transform.'
def fft2(input: Tensor, s: builtins.int | Sequence[builtins.int] | None=None, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]=[-2, -1], norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The 2-D Fourier transform.'
def fftfreq(n: builtins.int, d: builtins.float=1.0, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The frequencies of `fft`, for `n` samples that are `d` apart.'
def fftn(input: Tensor, s: builtins.int | Sequence[builtins.int] | None=None, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The N-D Fourier transform.'
def fftshift(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, *, out: Tensor | None=None) -> Tensor: 'With the zero frequency in the middle.'
def hfft(input: Tensor, n: builtins.int | None=None, dim: builtins.int | builtins.str=-1, norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The real Fourier transform of a Hermitian signal, from its first half.'
def hfft2(input: Tensor, s: builtins.int | Sequence[builtins.int] | None=None, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]=[-2, -1], norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The real 2-D Fourier transform of a Hermitian signal, from its first half.'
def hfftn(input: Tensor, s: builtins.int | Sequence[builtins.int] | None=None, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The real N-D Fourier transform of a Hermitian signal, from its first half.'
def ifft(input: Tensor, n: builtins.int | None=None, dim: builtins.int | builtins.str=-1, norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The inverse of `fft`.'
def ifft2(input: Tensor, s: builtins.int | Sequence[builtins.int] | None=None, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]=[-2, -1], norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The inverse of `fft2`.'
def ifftn(input: Tensor, s: builtins.int | Sequence[builtins.int] | None=None, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The inverse of `fftn`.'
def ifftshift(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, *, out: Tensor | None=None) -> Tensor: 'The inverse of `fftshift`.'
def ihfft(input: Tensor, n: builtins.int | None=None, dim: builtins.int | builtins.str=-1, norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The inverse of `hfft`.'
def ihfft2(input: Tensor, s: builtins.int | Sequence[builtins.int] | None=None, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]=[-2, -1], norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The inverse of `hfft2`.'
def ihfftn(input: Tensor, s: builtins.int | Sequence[builtins.int] | None=None, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The inverse of `hfftn`.'
def irfft(input: Tensor, n: builtins.int | None=None, dim: builtins.int | builtins.str=-1, norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The inverse of `rfft`.'
def irfft2(input: Tensor, s: builtins.int | Sequence[builtins.int] | None=None, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]=[-2, -1], norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The inverse of `rfft2`.'
def irfftn(input: Tensor, s: builtins.int | Sequence[builtins.int] | None=None, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The inverse of `rfftn`.'
def rfft(input: Tensor, n: builtins.int | None=None, dim: builtins.int | builtins.str=-1, norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The Fourier transform of real numbers, without the negative frequencies.'
def rfft2(input: Tensor, s: builtins.int | Sequence[builtins.int] | None=None, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]=[-2, -1], norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The 2-D Fourier transform of real numbers, without the negative frequencies.'
def rfftfreq(n: builtins.int, d: builtins.float=1.0, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The frequencies of `rfft`, for `n` samples that are `d` apart.'
def rfftn(input: Tensor, s: builtins.int | Sequence[builtins.int] | None=None, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, norm: builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The N-D Fourier transform of real numbers, without the negative frequencies.'
