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

__all__ = ['addmm', 'mm', 'sum']

def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1, out: Tensor | None=None) -> Tensor: '`beta * input + alpha * mm(mat1, mat2)`, where one factor is sparse.'
def mm(mat1: Tensor, mat2: Tensor, *, out: Tensor | None=None) -> Tensor: 'The dense product of a sparse and a dense matrix.'
def sum(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: 'The sum of a sparse tensor, which is dense if no sparse dimension is left.'
