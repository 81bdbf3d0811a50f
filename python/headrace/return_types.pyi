# Written by scripts/describe_operators.py from the operators' definitions.
# fmt: off
# ruff: noqa
from typing import NamedTuple

from headrace._C import Tensor

class _attention(NamedTuple):
    output: Tensor
    statistics: Tensor

class _attention_backward(NamedTuple):
    to_query: Tensor
    to_key: Tensor
    to_value: Tensor

class _cholesky(NamedTuple):
    L: Tensor
    info: Tensor

class _convolve_weight(NamedTuple):
    weight: Tensor
    bias: Tensor

class _cross_entropy(NamedTuple):
    loss: Tensor
    terms: Tensor

class _eig(NamedTuple):
    values: Tensor
    V: Tensor

class _eigh(NamedTuple):
    values: Tensor
    V: Tensor

class _gru_gates_backward(NamedTuple):
    to_input_gates: Tensor
    to_hidden_gates: Tensor
    to_hidden: Tensor

class _lstm_gates(NamedTuple):
    hidden: Tensor
    next_cell: Tensor

class _lstm_gates_backward(NamedTuple):
    to_gates: Tensor
    to_cell: Tensor

class _lstsq(NamedTuple):
    X: Tensor
    rank: Tensor
    values: Tensor

class _lu(NamedTuple):
    LU: Tensor
    pivots: Tensor
    info: Tensor

class _normalize_channels(NamedTuple):
    output: Tensor
    center: Tensor
    scale: Tensor

class _normalize_channels_backward(NamedTuple):
    to_input: Tensor
    to_weight: Tensor
    to_bias: Tensor

class _normalize_rows(NamedTuple):
    output: Tensor
    center: Tensor
    scale: Tensor

class _normalize_rows_backward(NamedTuple):
    to_input: Tensor
    to_weight: Tensor
    to_bias: Tensor

class _pool_largest(NamedTuple):
    values: Tensor
    places: Tensor

class _qr(NamedTuple):
    Q: Tensor
    R: Tensor

class _read_targets(NamedTuple):
    classes: Tensor
    shares: Tensor

class _slogdet(NamedTuple):
    sign: Tensor
    logabsdet: Tensor

class _stored(NamedTuple):
    indices: Tensor
    values: Tensor

class _svd(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor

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

class geqrf(NamedTuple):
    a: Tensor
    tau: Tensor

class kthvalue(NamedTuple):
    values: Tensor
    indices: Tensor

class linalg_cholesky_ex(NamedTuple):
    L: Tensor
    info: Tensor

class linalg_eig(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor

class linalg_eigh(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor

class linalg_inv_ex(NamedTuple):
    inverse: Tensor
    info: Tensor

class linalg_lstsq(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor

class linalg_lu(NamedTuple):
    P: Tensor
    L: Tensor
    U: Tensor

class linalg_lu_factor(NamedTuple):
    LU: Tensor
    pivots: Tensor

class linalg_lu_factor_ex(NamedTuple):
    LU: Tensor
    pivots: Tensor
    info: Tensor

class linalg_qr(NamedTuple):
    Q: Tensor
    R: Tensor

class linalg_slogdet(NamedTuple):
    sign: Tensor
    logabsdet: Tensor

class linalg_solve_ex(NamedTuple):
    result: Tensor
    info: Tensor

class linalg_svd(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor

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

class nn_adaptive_max_pool1d_with_indices(NamedTuple):
    values: Tensor
    indices: Tensor

class nn_adaptive_max_pool2d_with_indices(NamedTuple):
    values: Tensor
    indices: Tensor

class nn_adaptive_max_pool3d_with_indices(NamedTuple):
    values: Tensor
    indices: Tensor

class nn_max_pool1d_with_indices(NamedTuple):
    values: Tensor
    indices: Tensor

class nn_max_pool2d_with_indices(NamedTuple):
    values: Tensor
    indices: Tensor

class nn_max_pool3d_with_indices(NamedTuple):
    values: Tensor
    indices: Tensor

class slogdet(NamedTuple):
    sign: Tensor
    logabsdet: Tensor

class sort(NamedTuple):
    values: Tensor
    indices: Tensor

class std_mean(NamedTuple):
    std: Tensor
    mean: Tensor

class svd(NamedTuple):
    U: Tensor
    S: Tensor
    V: Tensor

class topk(NamedTuple):
    values: Tensor
    indices: Tensor

class var_mean(NamedTuple):
    var: Tensor
    mean: Tensor
