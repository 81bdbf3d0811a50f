# Written by scripts/describe_operators.py from the operators' definitions.
# fmt: off
# ruff: noqa
from typing import NamedTuple

from headrace._C import Tensor

class aminmax(NamedTuple):
    min: Tensor
    max: Tensor

class cummax(NamedTuple):
    values: Tensor
    indices: Tensor

class cummin(NamedTuple):
    values: Tensor
    indices: Tensor

class frexp(NamedTuple):
    mantissa: Tensor
    exponent: Tensor

class kthvalue(NamedTuple):
    values: Tensor
    indices: Tensor

class max(NamedTuple):
    values: Tensor
    indices: Tensor

class median(NamedTuple):
    values: Tensor
    indices: Tensor

class min(NamedTuple):
    values: Tensor
    indices: Tensor

class mode(NamedTuple):
    values: Tensor
    indices: Tensor

class nanmedian(NamedTuple):
    values: Tensor
    indices: Tensor

class sort(NamedTuple):
    values: Tensor
    indices: Tensor

class std_mean(NamedTuple):
    std: Tensor
    mean: Tensor

class topk(NamedTuple):
    values: Tensor
    indices: Tensor

class var_mean(NamedTuple):
    var: Tensor
    mean: Tensor
