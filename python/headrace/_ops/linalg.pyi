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

__all__ = ['cholesky', 'cholesky_ex', 'cond', 'cross', 'det', 'diagonal', 'eig', 'eigh', 'eigvals', 'eigvalsh', 'householder_product', 'inv', 'inv_ex', 'lstsq', 'lu', 'lu_factor', 'lu_factor_ex', 'lu_solve', 'matmul', 'matrix_exp', 'matrix_norm', 'matrix_power', 'matrix_rank', 'multi_dot', 'norm', 'pinv', 'qr', 'slogdet', 'solve', 'solve_ex', 'solve_triangular', 'svd', 'svdvals', 'vecdot', 'vector_norm']

def cholesky(input: Tensor, *, upper: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The triangular L for which `L @ L.mH` is a positive-definite matrix.'
def cholesky_ex(input: Tensor, *, upper: builtins.bool=False, check_errors: builtins.bool=False, out: Sequence[Tensor] | None=None) -> _return_types.linalg_cholesky_ex: '`cholesky`, with the order of the first minor that is not positive in place of an error.'
@overload
def cond(input: Tensor, p: Tensor | _Number | None=None, *, out: Tensor | None=None) -> Tensor: 'The norm of a matrix times that of its inverse.'
@overload
def cond(input: Tensor, p: builtins.str, *, out: Tensor | None=None) -> Tensor: 'The norm of a matrix times that of its inverse.'
def cross(input: Tensor, other: Tensor, *, dim: builtins.int | builtins.str=-1, out: Tensor | None=None) -> Tensor: 'The cross product, along the last dimension by default.'
def det(A: Tensor, *, out: Tensor | None=None) -> Tensor: 'The determinant.'
def diagonal(A: Tensor, *, offset: builtins.int=0, dim1: builtins.int | builtins.str=-2, dim2: builtins.int | builtins.str=-1, out: Tensor | None=None) -> Tensor: '`diagonal`, of the last two dimensions by default.'
def eig(input: Tensor, *, out: Sequence[Tensor] | None=None) -> _return_types.linalg_eig: 'The complex eigenvalues of a matrix, and its unit eigenvectors as columns.'
def eigh(input: Tensor, UPLO: builtins.str='L', *, out: Sequence[Tensor] | None=None) -> _return_types.linalg_eigh: 'The rising eigenvalues of a Hermitian matrix, and its eigenvectors as columns.'
def eigvals(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The complex eigenvalues of a matrix.'
def eigvalsh(input: Tensor, UPLO: builtins.str='L', *, out: Tensor | None=None) -> Tensor: 'The rising eigenvalues of a Hermitian matrix.'
def householder_product(input: Tensor, tau: Tensor, *, out: Tensor | None=None) -> Tensor: 'The first columns of the product of the reflectors that `geqrf` gives.'
def inv(A: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse of a matrix.'
def inv_ex(A: Tensor, *, check_errors: builtins.bool=False, out: Sequence[Tensor] | None=None) -> _return_types.linalg_inv_ex: '`inv`, with the number of the first zero pivot in place of an error.'
def lstsq(input: Tensor, b: Tensor, rcond: builtins.float | None=None, *, driver: builtins.str | None=None, out: Sequence[Tensor] | None=None) -> _return_types.linalg_lstsq: 'The shortest X among those that bring `input @ X` nearest to b.'
def lu(A: Tensor, *, pivot: builtins.bool=True, out: Sequence[Tensor] | None=None) -> _return_types.linalg_lu: 'A permutation, a lower and an upper triangle whose product is A.'
def lu_factor(A: Tensor, *, pivot: builtins.bool=True, out: Sequence[Tensor] | None=None) -> _return_types.linalg_lu_factor: 'L and U in one matrix, and the exchanges of rows, counted from 1.'
def lu_factor_ex(A: Tensor, *, pivot: builtins.bool=True, check_errors: builtins.bool=False, out: Sequence[Tensor] | None=None) -> _return_types.linalg_lu_factor_ex: '`lu_factor`, with the number of the first zero pivot in place of an error.'
def lu_solve(LU: Tensor, pivots: Tensor, B: Tensor, *, left: builtins.bool=True, adjoint: builtins.bool=False, out: Tensor | None=None) -> Tensor: '`solve`, given the results of `lu_factor`.'
def matmul(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The same as `matmul`.'
def matrix_exp(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The exponential of a matrix.'
@overload
def matrix_norm(input: Tensor, ord: builtins.str='fro', dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]=[-2, -1], keepdim: builtins.bool=False, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: "The Frobenius or the nuclear norm, for 'fro' or 'nuc'."
@overload
def matrix_norm(input: Tensor, ord: Tensor | _Number, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]=[-2, -1], keepdim: builtins.bool=False, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: 'The largest column sum, singular value or row sum for 1, 2 or inf, and the least if negated.'
def matrix_power(input: Tensor, n: builtins.int, *, out: Tensor | None=None) -> Tensor: 'A matrix to a whole power.'
@overload
def matrix_rank(input: Tensor, *, atol: Tensor | _Number | None=None, rtol: Tensor | _Number | None=None, hermitian: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'How many singular values are above the tolerance.'
@overload
def matrix_rank(input: Tensor, tol: Tensor | _Number, hermitian: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`tol` is `atol`.'
def multi_dot(tensors: Sequence[Tensor], *, out: Tensor | None=None) -> Tensor: 'The product of matrices, in the cheapest order.'
@overload
def norm(input: Tensor, ord: Tensor | _Number | None=None, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: '`vector_norm` over one dimension or without `ord`, and `matrix_norm` over two.'
@overload
def norm(input: Tensor, ord: builtins.str, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: '`vector_norm` over one dimension or without `ord`, and `matrix_norm` over two.'
@overload
def pinv(input: Tensor, *, atol: Tensor | _Number | None=None, rtol: Tensor | _Number | None=None, hermitian: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The pseudoinverse, in which singular values within the tolerance count as zero.'
@overload
def pinv(input: Tensor, rcond: Tensor | _Number, hermitian: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`rcond` is `rtol`.'
def qr(A: Tensor, mode: builtins.str='reduced', *, out: Sequence[Tensor] | None=None) -> _return_types.linalg_qr: 'Orthonormal columns and an upper triangle whose product is A.'
def slogdet(A: Tensor, *, out: Sequence[Tensor] | None=None) -> _return_types.linalg_slogdet: "The determinant's sign, and the logarithm of its magnitude."
def solve(A: Tensor, B: Tensor, *, left: builtins.bool=True, out: Tensor | None=None) -> Tensor: 'The X of `A @ X = B`, or of `X @ A = B`.'
def solve_ex(A: Tensor, B: Tensor, *, left: builtins.bool=True, check_errors: builtins.bool=False, out: Sequence[Tensor] | None=None) -> _return_types.linalg_solve_ex: '`solve`, with the number of the first zero pivot in place of an error.'
def solve_triangular(input: Tensor, B: Tensor, *, upper: builtins.bool, left: builtins.bool=True, unitriangular: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The X of `input @ X = B`, or of `X @ input = B`, reading one triangle of `input`.'
def svd(A: Tensor, full_matrices: builtins.bool=True, *, driver: builtins.str | None=None, out: Sequence[Tensor] | None=None) -> _return_types.linalg_svd: 'The singular value decomposition: A is `U @ diag(S) @ Vh`.'
def svdvals(A: Tensor, *, driver: builtins.str | None=None, out: Tensor | None=None) -> Tensor: 'The falling singular values.'
def vecdot(x: Tensor, y: Tensor, *, dim: builtins.int | builtins.str=-1, out: Tensor | None=None) -> Tensor: 'The sums of `x.conj() * y` along a dimension.'
def vector_norm(x: Tensor, ord: Tensor | _Number=2, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: 'The norm of the elements along `dim`, taken as a vector.'
