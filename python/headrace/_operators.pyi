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

__all__ = ['abs', 'absolute', 'acos', 'acosh', 'add', 'addbmm', 'addcdiv', 'addcmul', 'addmm', 'addmv', 'addr', 'adjoint', 'all', 'allclose', 'amax', 'amin', 'aminmax', 'angle', 'any', 'arange', 'arccos', 'arccosh', 'arcsin', 'arcsinh', 'arctan', 'arctan2', 'arctanh', 'argmax', 'argmin', 'argsort', 'argwhere', 'as_strided', 'asin', 'asinh', 'atan', 'atan2', 'atanh', 'atleast_1d', 'atleast_2d', 'atleast_3d', 'baddbmm', 'bartlett_window', 'bernoulli', 'bincount', 'bitwise_and', 'bitwise_left_shift', 'bitwise_not', 'bitwise_or', 'bitwise_right_shift', 'bitwise_xor', 'blackman_window', 'block_diag', 'bmm', 'broadcast_tensors', 'broadcast_to', 'bucketize', 'can_cast', 'cartesian_prod', 'cat', 'ceil', 'cholesky_inverse', 'cholesky_solve', 'chunk', 'clamp', 'clamp_max', 'clamp_min', 'clip', 'clone', 'column_stack', 'complex', 'concat', 'concatenate', 'conj', 'conj_physical', 'constant_pad_nd', 'copysign', 'cos', 'cosh', 'count_nonzero', 'cross', 'cummax', 'cummin', 'cumprod', 'cumsum', 'deg2rad', 'det', 'detach', 'diag', 'diag_embed', 'diagflat', 'diagonal', 'diagonal_scatter', 'diff', 'digamma', 'dist', 'div', 'divide', 'dot', 'dsplit', 'dstack', 'einsum', 'empty', 'empty_like', 'empty_strided', 'eq', 'equal', 'erf', 'erfc', 'erfinv', 'exp', 'exp2', 'expm1', 'eye', 'fake_quantize_per_channel_affine', 'fake_quantize_per_tensor_affine', 'fill', 'fix', 'flatten', 'flip', 'fliplr', 'flipud', 'float_power', 'floor', 'floor_divide', 'fmax', 'fmin', 'fmod', 'frac', 'frexp', 'full', 'full_like', 'gather', 'gcd', 'ge', 'geqrf', 'ger', 'greater', 'greater_equal', 'gt', 'hamming_window', 'hann_window', 'heaviside', 'histc', 'hsplit', 'hstack', 'hypot', 'i0', 'igamma', 'igammac', 'imag', 'index_add', 'index_copy', 'index_fill', 'index_put', 'index_select', 'inner', 'inverse', 'is_complex', 'is_floating_point', 'is_nonzero', 'is_signed', 'isclose', 'isfinite', 'isin', 'isinf', 'isnan', 'isneginf', 'isposinf', 'isreal', 'istft', 'kaiser_window', 'kron', 'kthvalue', 'lcm', 'ldexp', 'le', 'lerp', 'less', 'less_equal', 'lgamma', 'linspace', 'log', 'log10', 'log1p', 'log2', 'log_softmax', 'logaddexp', 'logaddexp2', 'logcumsumexp', 'logdet', 'logical_and', 'logical_not', 'logical_or', 'logical_xor', 'logit', 'logspace', 'logsumexp', 'lt', 'masked_fill', 'masked_scatter', 'masked_select', 'matmul', 'matrix_exp', 'matrix_power', 'max', 'maximum', 'mean', 'median', 'meshgrid', 'min', 'minimum', 'mm', 'mode', 'moveaxis', 'movedim', 'msort', 'mul', 'multinomial', 'multiply', 'mv', 'mvlgamma', 'nan_to_num', 'nanmean', 'nanmedian', 'nanquantile', 'nansum', 'narrow', 'ne', 'neg', 'negative', 'nextafter', 'nonzero', 'norm', 'normal', 'not_equal', 'numel', 'ones', 'ones_like', 'orgqr', 'outer', 'permute', 'pinverse', 'poisson', 'polar', 'polygamma', 'positive', 'pow', 'prod', 'promote_types', 'put', 'quantile', 'rad2deg', 'rand', 'rand_like', 'randint', 'randint_like', 'randn', 'randn_like', 'randperm', 'ravel', 'real', 'reciprocal', 'relu', 'remainder', 'repeat_interleave', 'reshape', 'result_type', 'roll', 'rot90', 'round', 'row_stack', 'rsqrt', 'rsub', 'scalar_tensor', 'scatter', 'scatter_add', 'scatter_reduce', 'searchsorted', 'select', 'select_scatter', 'sgn', 'sigmoid', 'sign', 'signbit', 'sin', 'sinc', 'sinh', 'slice_scatter', 'slogdet', 'softmax', 'sort', 'sparse_coo_tensor', 'split', 'split_with_sizes', 'sqrt', 'square', 'squeeze', 'stack', 'std', 'std_mean', 'stft', 'sub', 'subtract', 'sum', 'svd', 'swapaxes', 'swapdims', 't', 'take', 'take_along_dim', 'tan', 'tanh', 'tensor_split', 'tensordot', 'tile', 'topk', 'trace', 'transpose', 'trapezoid', 'trapz', 'tril', 'tril_indices', 'triu', 'triu_indices', 'true_divide', 'trunc', 'unbind', 'unflatten', 'unique', 'unique_consecutive', 'unsqueeze', 'var', 'var_mean', 'vdot', 'view_as_complex', 'view_as_real', 'vsplit', 'vstack', 'where', 'xlogy', 'zero_', 'zeros', 'zeros_like']

def abs(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The magnitude.'
def absolute(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The magnitude.'
def acos(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse cosine.'
def acosh(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse hyperbolic cosine.'
def add(input: Tensor | _Number, other: Tensor | _Number, *, alpha: Tensor | _Number=1, out: Tensor | None=None) -> Tensor: '`self + alpha * other`.'
def addbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1, out: Tensor | None=None) -> Tensor: '`addmm` with the sum of a batch of products.'
def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Tensor | _Number=1, out: Tensor | None=None) -> Tensor: '`self + value * tensor1 / tensor2`.'
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Tensor | _Number=1, out: Tensor | None=None) -> Tensor: '`self + value * tensor1 * tensor2`.'
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1, out: Tensor | None=None) -> Tensor: '`beta * self + alpha * (mat1 @ mat2)`. If `beta` is 0, `self` is not read.'
def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1, out: Tensor | None=None) -> Tensor: '`beta * self + alpha * (mat @ vec)`.'
def addr(input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1, out: Tensor | None=None) -> Tensor: '`beta * self + alpha * outer(vec1, vec2)`.'
def adjoint(input: Tensor) -> Tensor: 'The conjugate transpose of the last two dimensions.'
def all(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'Whether every element is nonzero.'
def allclose(input: Tensor, other: Tensor, rtol: builtins.float=1e-05, atol: builtins.float=1e-08, equal_nan: builtins.bool=False) -> builtins.bool: 'Whether `isclose` holds everywhere.'
def amax(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The largest elements over `dim`. Ties share the gradient.'
def amin(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The smallest elements over `dim`. Ties share the gradient.'
def aminmax(input: Tensor, *, dim: builtins.int | builtins.str | None=None, keepdim: builtins.bool=False, out: Sequence[Tensor] | None=None) -> _return_types.aminmax: '`amin` and `amax` together.'
def angle(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The angle in the complex plane, which is pi for a negative real number.'
def any(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'Whether some element is nonzero.'
@overload
def arange(end: Tensor | _Number, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The numbers from 0 up to `end`, without it.'
@overload
def arange(start: Tensor | _Number, end: Tensor | _Number, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The numbers from `start` up to `end`, without it.'
@overload
def arange(start: Tensor | _Number, end: Tensor | _Number, step: Tensor | _Number, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The numbers from `start` towards `end`, without it, `step` apart.'
def arccos(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse cosine.'
def arccosh(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse hyperbolic cosine.'
def arcsin(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse sine.'
def arcsinh(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse hyperbolic sine.'
def arctan(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse tangent.'
def arctan2(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The angle of the point whose y is `self` and whose x is `other`.'
def arctanh(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse hyperbolic tangent.'
def argmax(input: Tensor, dim: builtins.int | builtins.str | None=None, keepdim: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The index of the first largest element.'
def argmin(input: Tensor, dim: builtins.int | builtins.str | None=None, keepdim: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The index of the first smallest element.'
def argsort(input: Tensor, dim: builtins.int | builtins.str=-1, descending: builtins.bool=False, *, stable: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The indices that `sort` gives.'
def argwhere(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The indices of the elements that are not zero, as rows.'
def as_strided(input: Tensor, size: Sequence[builtins.int], stride: Sequence[builtins.int], storage_offset: builtins.int | None=None) -> Tensor: 'Any view that lies inside the same storage.'
def asin(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse sine.'
def asinh(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse hyperbolic sine.'
def atan(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse tangent.'
def atan2(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The angle of the point whose y is `self` and whose x is `other`.'
def atanh(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse hyperbolic tangent.'
@overload
def atleast_1d(input: Tensor) -> Tensor: 'With one dimension or more.'
@overload
def atleast_1d(tensors: Sequence[Tensor]) -> builtins.tuple[Tensor, ...]: 'Each tensor with one dimension or more.'
@overload
def atleast_1d(*tensors: Tensor) -> builtins.tuple[Tensor, ...]: 'Each tensor with one dimension or more.'
@overload
def atleast_2d(input: Tensor) -> Tensor: 'With two dimensions or more.'
@overload
def atleast_2d(tensors: Sequence[Tensor]) -> builtins.tuple[Tensor, ...]: 'Each tensor with two dimensions or more.'
@overload
def atleast_2d(*tensors: Tensor) -> builtins.tuple[Tensor, ...]: 'Each tensor with two dimensions or more.'
@overload
def atleast_3d(input: Tensor) -> Tensor: 'With three dimensions or more.'
@overload
def atleast_3d(tensors: Sequence[Tensor]) -> builtins.tuple[Tensor, ...]: 'Each tensor with three dimensions or more.'
@overload
def atleast_3d(*tensors: Tensor) -> builtins.tuple[Tensor, ...]: 'Each tensor with three dimensions or more.'
def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1, out: Tensor | None=None) -> Tensor: '`addmm` for each matrix of a batch.'
def bartlett_window(window_length: builtins.int, periodic: builtins.bool=True, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The triangular window.'
@overload
def bernoulli(input: Tensor, *, generator: Generator | None=None, out: Tensor | None=None) -> Tensor: 'Ones with the probabilities in `self`, and otherwise zeros.'
@overload
def bernoulli(input: Tensor, p: builtins.float, *, generator: Generator | None=None, out: Tensor | None=None) -> Tensor: 'Ones with probability `p`, in the shape and dtype of `self`.'
def bincount(input: Tensor, weights: Tensor | None=None, minlength: builtins.int=0, *, out: Tensor | None=None) -> Tensor: 'How often each integer from 0 on occurs, or the sum of its weights.'
def bitwise_and(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'The bits that are set in both.'
def bitwise_left_shift(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self << other`.'
def bitwise_not(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`~self`.'
def bitwise_or(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'The bits that are set in either.'
def bitwise_right_shift(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self >> other`, which keeps the sign.'
def bitwise_xor(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'The bits that are set in just one.'
def blackman_window(window_length: builtins.int, periodic: builtins.bool=True, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: "Blackman's window of two cosines."
@overload
def block_diag(tensors: Sequence[Tensor], *, out: Tensor | None=None) -> Tensor: 'A matrix with the given ones along its diagonal.'
@overload
def block_diag(*tensors: Tensor, out: Tensor | None=None) -> Tensor: 'A matrix with the given ones along its diagonal.'
def bmm(input: Tensor, mat2: Tensor, *, out: Tensor | None=None) -> Tensor: 'The products of two batches of matrices.'
@overload
def broadcast_tensors(tensors: Sequence[Tensor]) -> builtins.tuple[Tensor, ...]: 'Each tensor, expanded to the shape that they broadcast to.'
@overload
def broadcast_tensors(*tensors: Tensor) -> builtins.tuple[Tensor, ...]: 'Each tensor, expanded to the shape that they broadcast to.'
def broadcast_to(input: Tensor, size: Sequence[builtins.int]) -> Tensor: 'Expanded to a shape.'
def bucketize(input: Tensor | _Number, boundaries: Tensor, *, out_int32: builtins.bool=False, right: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The number of the bucket that each value falls in.'
def can_cast(from_: _dtype, to: _dtype) -> builtins.bool: 'Whether a result of one dtype may be written to the other.'
@overload
def cartesian_prod(tensors: Sequence[Tensor], *, out: Tensor | None=None) -> Tensor: 'Every choice of one element from each vector, as rows.'
@overload
def cartesian_prod(*tensors: Tensor, out: Tensor | None=None) -> Tensor: 'Every choice of one element from each vector, as rows.'
def cat(tensors: Sequence[Tensor], dim: builtins.int | builtins.str=0, *, out: Tensor | None=None) -> Tensor: 'The tensors joined along a dimension.'
def ceil(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'Rounds up.'
def cholesky_inverse(input: Tensor, upper: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The inverse of a matrix, given its Cholesky factor.'
def cholesky_solve(input: Tensor, input2: Tensor, upper: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The X of `A @ X = self`, given the Cholesky factor of A.'
def chunk(input: Tensor, chunks: builtins.int, dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: 'At most `chunks` pieces of one size, of which the last may be smaller.'
def clamp(input: Tensor, min: Tensor | _Number | None=None, max: Tensor | _Number | None=None, *, out: Tensor | None=None) -> Tensor: '`minimum(maximum(self, min), max)`.'
def clamp_max(input: Tensor, max: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'Lowers what is above `max` to it.'
def clamp_min(input: Tensor, min: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'Raises what is below `min` to it.'
def clip(input: Tensor, min: Tensor | _Number | None=None, max: Tensor | _Number | None=None, *, out: Tensor | None=None) -> Tensor: '`minimum(maximum(self, min), max)`.'
def clone(input: Tensor, *, memory_format: _memory_format | None=None, out: Tensor | None=None) -> Tensor: 'A copy in new memory.'
def column_stack(tensors: Sequence[Tensor], *, out: Tensor | None=None) -> Tensor: 'The tensors side by side, with vectors as columns.'
def complex(real: Tensor, imag: Tensor, *, out: Tensor | None=None) -> Tensor: 'Complex numbers from their parts.'
def concat(tensors: Sequence[Tensor], dim: builtins.int | builtins.str=0, *, out: Tensor | None=None) -> Tensor: 'The tensors joined along a dimension.'
def concatenate(tensors: Sequence[Tensor], dim: builtins.int | builtins.str=0, *, out: Tensor | None=None) -> Tensor: 'The tensors joined along a dimension.'
def conj(input: Tensor) -> Tensor: 'The complex conjugate, in new memory. A real tensor is returned itself.'
def conj_physical(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The complex conjugate.'
def constant_pad_nd(input: Tensor, pad: builtins.int | Sequence[builtins.int], value: Tensor | _Number=0, *, out: Tensor | None=None) -> Tensor: 'Padded with one value, from the last dimension back; a negative width cuts.'
def copysign(input: Tensor, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'The magnitude of `self` with the sign of `other`.'
def cos(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The cosine.'
def cosh(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The hyperbolic cosine.'
def count_nonzero(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, *, out: Tensor | None=None) -> Tensor: 'The number of nonzero elements.'
def cross(input: Tensor, other: Tensor, dim: builtins.int | builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The cross product along `dim`, or along the first dimension of size 3.'
def cummax(input: Tensor, dim: builtins.int | builtins.str, *, out: Sequence[Tensor] | None=None) -> _return_types.cummax: 'The running maximum along `dim`, and where it last occurred.'
def cummin(input: Tensor, dim: builtins.int | builtins.str, *, out: Sequence[Tensor] | None=None) -> _return_types.cummin: 'The running minimum along `dim`, and where it last occurred.'
def cumprod(input: Tensor, dim: builtins.int | builtins.str, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: 'The running product along `dim`.'
def cumsum(input: Tensor, dim: builtins.int | builtins.str, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: 'The running sum along `dim`.'
def deg2rad(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'Degrees as radians.'
def det(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The determinant.'
def detach(input: Tensor) -> Tensor: 'The same elements, without their history.'
def diag(input: Tensor, diagonal: builtins.int=0, *, out: Tensor | None=None) -> Tensor: 'A matrix with this vector on a diagonal, or a diagonal of this matrix.'
def diag_embed(input: Tensor, offset: builtins.int=0, dim1: builtins.int | builtins.str=-2, dim2: builtins.int | builtins.str=-1, *, out: Tensor | None=None) -> Tensor: 'Matrices that have the last dimension on a diagonal.'
def diagflat(input: Tensor, offset: builtins.int=0, *, out: Tensor | None=None) -> Tensor: 'A matrix with all the elements on a diagonal.'
def diagonal(input: Tensor, offset: builtins.int=0, dim1: builtins.int | builtins.str=0, dim2: builtins.int | builtins.str=1) -> Tensor: 'A diagonal of two dimensions, as the last dimension.'
def diagonal_scatter(input: Tensor, src: Tensor, offset: builtins.int=0, dim1: builtins.int | builtins.str=0, dim2: builtins.int | builtins.str=1, *, out: Tensor | None=None) -> Tensor: 'A copy with `src` in the place of a diagonal.'
def diff(input: Tensor, n: builtins.int=1, dim: builtins.int | builtins.str=-1, prepend: Tensor | None=None, append: Tensor | None=None, *, out: Tensor | None=None) -> Tensor: 'The differences of neighbours along `dim`, taken `n` times.'
def digamma(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The derivative of `lgamma`.'
def dist(input: Tensor, other: Tensor, p: Tensor | _Number=2, *, out: Tensor | None=None) -> Tensor: 'The p-norm of the difference.'
@overload
def div(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self / other`, which is floating even for integers.'
@overload
def div(input: Tensor | _Number, other: Tensor | _Number, *, rounding_mode: builtins.str | None, out: Tensor | None=None) -> Tensor: "`self / other`, rounded towards zero by 'trunc' and down by 'floor'."
@overload
def divide(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self / other`, which is floating even for integers.'
@overload
def divide(input: Tensor | _Number, other: Tensor | _Number, *, rounding_mode: builtins.str | None, out: Tensor | None=None) -> Tensor: "`self / other`, rounded towards zero by 'trunc' and down by 'floor'."
def dot(input: Tensor, tensor: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inner product of two vectors.'
@overload
def dsplit(input: Tensor, sections: builtins.int) -> builtins.tuple[Tensor, ...]: 'Equal pieces along the third dimension.'
@overload
def dsplit(input: Tensor, indices: builtins.int | Sequence[builtins.int]) -> builtins.tuple[Tensor, ...]: 'The pieces between the given indices of the third dimension.'
def dstack(tensors: Sequence[Tensor], *, out: Tensor | None=None) -> Tensor: 'The tensors joined along the third dimension.'
@overload
def einsum(equation: builtins.str, operands: Sequence[Tensor], *, out: Tensor | None=None) -> Tensor: "Sums of products in Einstein's notation, such as `'bij,bjk->bik'`."
@overload
def einsum(equation: builtins.str, *operands: Tensor, out: Tensor | None=None) -> Tensor: "Sums of products in Einstein's notation, such as `'bij,bjk->bik'`."
@overload
def empty(size: Sequence[builtins.int], *, memory_format: _memory_format | None=None, names: Sequence[builtins.str | EllipsisType | None] | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'A tensor whose elements are not set.'
@overload
def empty(*size: builtins.int, memory_format: _memory_format | None=None, names: Sequence[builtins.str | EllipsisType | None] | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'A tensor whose elements are not set.'
def empty_like(input: Tensor, *, memory_format: _memory_format | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'A tensor like `input`, whose elements are not set.'
def empty_strided(size: Sequence[builtins.int], stride: Sequence[builtins.int], *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, names: Sequence[builtins.str | EllipsisType | None] | None=None, out: Tensor | None=None) -> Tensor: 'A tensor with these strides, whose elements are not set.'
def entr(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`-input * log(input)`, 0 at zero and minus infinity below.'
def eq(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self == other`.'
def equal(input: Tensor, other: Tensor) -> builtins.bool: 'Whether the shapes and all the elements are equal.'
def erf(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The error function.'
def erfc(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`1 - erf(self)`, accurate for large values.'
def erfcx(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`exp(input ** 2) * erfc(input)`, without overflow.'
def erfinv(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse of the error function.'
def exp(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'e to the power of `self`.'
def exp2(input: Tensor, *, out: Tensor | None=None) -> Tensor: '2 to the power of `self`.'
def expm1(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`exp(self) - 1`, accurate near zero.'
@overload
def eye(n: builtins.int, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The identity matrix.'
@overload
def eye(n: builtins.int, m: builtins.int, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'A matrix with ones on its diagonal and zeros elsewhere.'
def fake_quantize_per_channel_affine(input: Tensor, scale: Tensor, zero_point: Tensor, axis: builtins.int, quant_min: builtins.int, quant_max: builtins.int, *, out: Tensor | None=None) -> Tensor: '`fake_quantize_per_tensor_affine` with a scale and a zero point for each place along `axis`.'
@overload
def fake_quantize_per_tensor_affine(input: Tensor, scale: builtins.float, zero_point: builtins.int, quant_min: builtins.int, quant_max: builtins.int, *, out: Tensor | None=None) -> Tensor: 'Each element quantized and dequantized. The gradient passes where nothing was clamped.'
@overload
def fake_quantize_per_tensor_affine(input: Tensor, scale: Tensor, zero_point: Tensor, quant_min: builtins.int, quant_max: builtins.int, *, out: Tensor | None=None) -> Tensor: '`scale` and `zero_point` may be tensors of one element.'
def fill(input: Tensor, value: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'Sets every element to one value.'
def fix(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'Rounds towards zero.'
@overload
def flatten(input: Tensor, start_dim: builtins.int | builtins.str=0, end_dim: builtins.int | builtins.str=-1) -> Tensor: 'A run of dimensions merged into one.'
@overload
def flatten(input: Tensor, start_dim: builtins.int | builtins.str, end_dim: builtins.int | builtins.str, out_dim: builtins.str) -> Tensor: 'A run of dimensions merged into one of the name `out_dim`.'
@overload
def flatten(input: Tensor, dims: Sequence[builtins.str | EllipsisType | None], out_dim: builtins.str) -> Tensor: 'A run of named dimensions merged into one of the name `out_dim`.'
def flip(input: Tensor, dims: builtins.int | builtins.str | Sequence[builtins.int | builtins.str], *, out: Tensor | None=None) -> Tensor: 'Reversed along the given dimensions.'
def fliplr(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'With the columns reversed.'
def flipud(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'With the rows reversed.'
def float_power(input: Tensor | _Number, exponent: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'A power, in double precision.'
def floor(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'Rounds down.'
def floor_divide(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self / other`, rounded down.'
def fmax(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The larger of each pair, passing over NaN.'
def fmin(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The smaller of each pair, passing over NaN.'
def fmod(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'The remainder of a division, with the sign of `self`.'
def frac(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`self - trunc(self)`.'
def frexp(input: Tensor, *, out: Sequence[Tensor] | None=None) -> _return_types.frexp: 'Splits each number into a fraction and a power of two.'
def full(size: Sequence[builtins.int], fill_value: Tensor | _Number, *, names: Sequence[builtins.str | EllipsisType | None] | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'A tensor of one value.'
def full_like(input: Tensor, fill_value: Tensor | _Number, *, memory_format: _memory_format | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'One value in a tensor like `input`.'
def gather(input: Tensor, dim: builtins.int | builtins.str, index: Tensor, *, out: Tensor | None=None) -> Tensor: 'The elements that `index` picks along a dimension.'
def gcd(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The greatest common divisor.'
def ge(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self >= other`.'
def geqrf(input: Tensor, *, out: Sequence[Tensor] | None=None) -> _return_types.geqrf: 'The R of `linalg.qr` with Householder reflectors below it, and their scales.'
def ger(input: Tensor, vec2: Tensor, *, out: Tensor | None=None) -> Tensor: 'The outer product of two vectors.'
def greater(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self > other`.'
def greater_equal(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self >= other`.'
def gt(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self > other`.'
def hamming_window(window_length: builtins.int, periodic: builtins.bool=True, alpha: builtins.float=0.54, beta: builtins.float=0.46, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The raised cosine that falls to `alpha - beta`.'
def hann_window(window_length: builtins.int, periodic: builtins.bool=True, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The raised cosine that falls to zero.'
def heaviside(input: Tensor, values: Tensor, *, out: Tensor | None=None) -> Tensor: '0 below zero, `values` at zero and 1 above.'
def histc(input: Tensor, bins: builtins.int=100, min: Tensor | _Number=0, max: Tensor | _Number=0, *, out: Tensor | None=None) -> Tensor: "Counts in equal bins from `min` to `max`, or over the data's range if they are equal."
@overload
def hsplit(input: Tensor, sections: builtins.int) -> builtins.tuple[Tensor, ...]: 'Equal groups of columns.'
@overload
def hsplit(input: Tensor, indices: builtins.int | Sequence[builtins.int]) -> builtins.tuple[Tensor, ...]: 'The groups of columns between the given indices.'
def hstack(tensors: Sequence[Tensor], *, out: Tensor | None=None) -> Tensor: 'The tensors side by side.'
def hypot(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: '`sqrt(self ** 2 + other ** 2)`, without overflow.'
def i0(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The modified Bessel function of the first kind and order 0.'
def i0e(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`exp(-abs(input)) * i0(input)`.'
def i1(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The modified Bessel function of the first kind and order 1.'
def i1e(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`exp(-abs(input)) * i1(input)`.'
def igamma(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The regularised lower incomplete gamma function of order `self`.'
def igammac(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: '`1 - igamma(self, other)`, without the loss.'
def imag(input: Tensor) -> Tensor: 'The imaginary parts of complex numbers.'
def index_add(input: Tensor, dim: builtins.int | builtins.str, index: Tensor, source: Tensor, *, alpha: Tensor | _Number=1, out: Tensor | None=None) -> Tensor: 'With the parts of `alpha * source` added at the given indices of a dimension.'
def index_copy(input: Tensor, dim: builtins.int | builtins.str, index: Tensor, source: Tensor, *, out: Tensor | None=None) -> Tensor: 'With the parts of `source` at the given indices of a dimension.'
def index_fill(input: Tensor, dim: builtins.int | builtins.str, index: Tensor, value: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'With `value` at the given indices of a dimension.'
def index_put(input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'With `values` written or added at what `indices` pick.'
def index_select(input: Tensor, dim: builtins.int | builtins.str, index: Tensor, *, out: Tensor | None=None) -> Tensor: 'The parts at the given indices of a dimension.'
def inner(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The sums of products over the last dimension of each.'
def inverse(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inverse of a matrix.'
def is_complex(input: Tensor) -> builtins.bool: 'Whether the dtype is complex.'
def is_floating_point(input: Tensor) -> builtins.bool: 'Whether the dtype is a real float.'
def is_nonzero(input: Tensor) -> builtins.bool: 'Whether the only element is not zero.'
def is_signed(input: Tensor) -> builtins.bool: 'Whether the dtype has negative numbers.'
def isclose(input: Tensor, other: Tensor, rtol: builtins.float=1e-05, atol: builtins.float=1e-08, equal_nan: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`abs(self - other) <= atol + rtol * abs(other)`.'
def isfinite(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'Whether an element is neither NaN nor infinite.'
def isin(elements: Tensor | _Number, test_elements: Tensor | _Number, *, assume_unique: builtins.bool=False, invert: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'Whether each element is among `test_elements`.'
def isinf(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'Whether an element is infinite.'
def isnan(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'Whether an element is NaN.'
def isneginf(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'Whether an element is minus infinity.'
def isposinf(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'Whether an element is plus infinity.'
def isreal(input: Tensor, *, out: Tensor | None=None) -> Tensor: "Whether an element's imaginary part is zero."
def istft(input: Tensor, n_fft: builtins.int, hop_length: builtins.int | None=None, win_length: builtins.int | None=None, window: Tensor | None=None, center: builtins.bool=True, normalized: builtins.bool=False, onesided: builtins.bool | None=None, length: builtins.int | None=None, return_complex: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The signal whose `stft` is nearest to `self`.'
def kaiser_window(window_length: builtins.int, periodic: builtins.bool=True, beta: builtins.float=12.0, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: "Kaiser's window, which a larger `beta` makes narrower."
def kron(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The Kronecker product.'
def kthvalue(input: Tensor, k: builtins.int, dim: builtins.int | builtins.str=-1, keepdim: builtins.bool=False, *, out: Sequence[Tensor] | None=None) -> _return_types.kthvalue: 'The `k`th smallest element along `dim`, counted from 1.'
def lcm(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The least common multiple.'
def ldexp(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: '`self * 2 ** other`.'
def le(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self <= other`.'
def lerp(input: Tensor, end: Tensor, weight: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self + weight * (end - self)`.'
def less(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self < other`.'
def less_equal(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self <= other`.'
def lgamma(input: Tensor, *, out: Tensor | None=None) -> Tensor: "The logarithm of the gamma function's magnitude."
def linspace(start: Tensor | _Number, end: Tensor | _Number, steps: builtins.int, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'Evenly spaced numbers from `start` to `end`, with both.'
def log(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The natural logarithm.'
def log10(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The logarithm to base 10.'
def log1p(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`log(1 + self)`, accurate near zero.'
def log2(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The logarithm to base 2.'
def log_ndtr(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The logarithm of the standard normal distribution function.'
def log_softmax(input: Tensor, dim: builtins.int | builtins.str, dtype: _dtype | None=None, *, out: Tensor | None=None) -> Tensor: 'The logarithm of `softmax`, without its underflow.'
def logaddexp(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: '`log(exp(self) + exp(other))`, without overflow.'
def logaddexp2(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: '`log2(exp2(self) + exp2(other))`, without overflow.'
def logcumsumexp(input: Tensor, dim: builtins.int | builtins.str, *, out: Tensor | None=None) -> Tensor: 'The running `logsumexp` along `dim`.'
def logdet(input: Tensor, *, out: Tensor | None=None) -> Tensor: "The determinant's logarithm, or NaN if it is negative."
def logical_and(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'Whether both are other than zero.'
def logical_not(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'Whether an element is zero.'
def logical_or(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'Whether either is other than zero.'
def logical_xor(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'Whether just one is other than zero.'
def logit(input: Tensor, eps: builtins.float | None=None, *, out: Tensor | None=None) -> Tensor: '`log(p / (1 - p))`, where p is `self` kept `eps` away from 0 and 1.'
def logspace(start: Tensor | _Number, end: Tensor | _Number, steps: builtins.int, base: builtins.float=10.0, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: '`base` to the power of evenly spaced numbers.'
def logsumexp(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str], keepdim: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The logarithm of the sum of exponentials, without overflow.'
def lt(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self < other`.'
def masked_fill(input: Tensor, mask: Tensor, value: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'Puts `value` where `mask` is true.'
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor, *, out: Tensor | None=None) -> Tensor: 'With the elements of `source`, in order, where `mask` is true.'
def masked_select(input: Tensor, mask: Tensor, *, out: Tensor | None=None) -> Tensor: 'The elements where `mask` is true, as a vector.'
def matmul(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The matrix product, with vectors promoted and batches broadcast.'
def matrix_exp(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The exponential of a matrix.'
def matrix_power(input: Tensor, n: builtins.int, *, out: Tensor | None=None) -> Tensor: 'A matrix to a whole power.'
@overload
def max(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The largest element.'
@overload
def max(input: Tensor, dim: builtins.int | builtins.str, keepdim: builtins.bool=False, *, out: Sequence[Tensor] | None=None) -> _return_types.max: 'The largest elements along `dim`, and where each first occurs.'
@overload
def max(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The same as `maximum`.'
def maximum(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'The larger of each pair, or NaN if either is.'
def mean(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: 'The mean over `dim`, or of everything.'
@overload
def median(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The median, the lower of two. It is NaN if any element is.'
@overload
def median(input: Tensor, dim: builtins.int | builtins.str, keepdim: builtins.bool=False, *, out: Sequence[Tensor] | None=None) -> _return_types.median: 'The medians along `dim`, and where they are.'
@overload
def meshgrid(tensors: Sequence[Tensor], *, indexing: builtins.str | None=None) -> builtins.tuple[Tensor, ...]: 'Each vector, spread over the grid that they span.'
@overload
def meshgrid(*tensors: Tensor, indexing: builtins.str | None=None) -> builtins.tuple[Tensor, ...]: 'Each vector, spread over the grid that they span.'
@overload
def min(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The smallest element.'
@overload
def min(input: Tensor, dim: builtins.int | builtins.str, keepdim: builtins.bool=False, *, out: Sequence[Tensor] | None=None) -> _return_types.min: 'The smallest elements along `dim`, and where each first occurs.'
@overload
def min(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The same as `minimum`.'
def minimum(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'The smaller of each pair, or NaN if either is.'
def mm(input: Tensor, mat2: Tensor, *, out: Tensor | None=None) -> Tensor: 'The product of two matrices.'
def mode(input: Tensor, dim: builtins.int | builtins.str=-1, keepdim: builtins.bool=False, *, out: Sequence[Tensor] | None=None) -> _return_types.mode: 'The smallest of the most frequent values along `dim`, and where it last occurs.'
def moveaxis(input: Tensor, source: builtins.int | builtins.str | Sequence[builtins.int | builtins.str], destination: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]) -> Tensor: 'Some dimensions moved to other places.'
def movedim(input: Tensor, source: builtins.int | builtins.str | Sequence[builtins.int | builtins.str], destination: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]) -> Tensor: 'Some dimensions moved to other places.'
def msort(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The values sorted along the first dimension.'
def mul(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self * other`.'
def multinomial(input: Tensor, num_samples: builtins.int, replacement: builtins.bool=False, *, generator: Generator | None=None, out: Tensor | None=None) -> Tensor: 'Draws indices from each row of weights.'
def multiply(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self * other`.'
def mv(input: Tensor, vec: Tensor, *, out: Tensor | None=None) -> Tensor: 'The product of a matrix and a vector.'
def mvlgamma(input: Tensor, p: builtins.int, *, out: Tensor | None=None) -> Tensor: 'The logarithm of the multivariate gamma function of dimension `p`.'
def nan_to_num(input: Tensor, nan: builtins.float | None=None, posinf: builtins.float | None=None, neginf: builtins.float | None=None, *, out: Tensor | None=None) -> Tensor: "Replaces NaN and the infinities, by default with 0 and the dtype's extremes."
def nanmean(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: 'The mean of the elements that are not NaN.'
@overload
def nanmedian(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The median of the elements that are not NaN.'
@overload
def nanmedian(input: Tensor, dim: builtins.int | builtins.str, keepdim: builtins.bool=False, *, out: Sequence[Tensor] | None=None) -> _return_types.nanmedian: 'The same along `dim`, and where they are.'
def nanquantile(input: Tensor, q: Tensor | _Number, dim: builtins.int | builtins.str | None=None, keepdim: builtins.bool=False, *, interpolation: builtins.str='linear', out: Tensor | None=None) -> Tensor: 'The quantiles of the elements that are not NaN.'
def nansum(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: 'The sum, with NaN counted as zero.'
def narrow(input: Tensor, dim: builtins.int | builtins.str, start: builtins.int, length: builtins.int) -> Tensor: '`length` indices of a dimension, from `start` on.'
def ndtr(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The standard normal distribution function.'
def ndtri(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The quantiles of the standard normal distribution.'
def ne(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self != other`.'
def neg(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`-self`.'
def negative(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`-self`.'
def nextafter(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The next floating number after `self` towards `other`.'
@overload
def nonzero(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The indices of the elements that are not zero, as rows.'
@overload
def nonzero(input: Tensor, *, as_tuple: builtins.bool) -> Any: 'With `as_tuple`, a tensor of indices for each dimension.'
@overload
def norm(input: Tensor, p: Tensor | _Number | None=2, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: 'The p-norm of the elements, taken as a vector.'
@overload
def norm(input: Tensor, p: builtins.str, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: "The Frobenius or the nuclear norm, for 'fro' or 'nuc'."
@overload
def normal(mean: Tensor | _Number, std: Tensor | _Number=1.0, *, generator: Generator | None=None, out: Tensor | None=None) -> Tensor: 'A normal number for each mean and standard deviation.'
@overload
def normal(mean: builtins.float, std: builtins.float, size: Sequence[builtins.int], *, generator: Generator | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, names: Sequence[builtins.str | EllipsisType | None] | None=None, out: Tensor | None=None) -> Tensor: 'Normal numbers of one mean and standard deviation.'
def not_equal(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self != other`.'
def numel(input: Tensor) -> builtins.int: 'The number of elements.'
def one_hot(tensor: Tensor, num_classes: builtins.int=-1, *, out: Tensor | None=None) -> Tensor: 'Each class as a row of zeros with a one at its place.'
@overload
def ones(size: Sequence[builtins.int], *, names: Sequence[builtins.str | EllipsisType | None] | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'A tensor of ones.'
@overload
def ones(*size: builtins.int, names: Sequence[builtins.str | EllipsisType | None] | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'A tensor of ones.'
def ones_like(input: Tensor, *, memory_format: _memory_format | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'Ones in a tensor like `input`.'
def orgqr(input: Tensor, input2: Tensor, *, out: Tensor | None=None) -> Tensor: 'The same as `linalg.householder_product`.'
def outer(input: Tensor, vec2: Tensor, *, out: Tensor | None=None) -> Tensor: 'The outer product of two vectors.'
def pad(input: Tensor, pad: builtins.int | Sequence[builtins.int], mode: builtins.str='constant', value: builtins.float | None=None, *, out: Tensor | None=None) -> Tensor: 'Padded from the last dimension back: constant, reflect, replicate or circular.'
def permute(input: Tensor, dims: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]) -> Tensor: 'The dimensions in another order.'
def pinverse(input: Tensor, rcond: builtins.float=1e-15, *, out: Tensor | None=None) -> Tensor: 'The same as `linalg.pinv`.'
def poisson(input: Tensor, generator: Generator | None=None, *, out: Tensor | None=None) -> Tensor: 'A Poisson count for each rate.'
def polar(abs: Tensor, angle: Tensor, *, out: Tensor | None=None) -> Tensor: 'Complex numbers from their magnitudes and angles.'
def polygamma(n: builtins.int, input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The derivative of order `n` of `digamma`.'
def positive(input: Tensor) -> Tensor: 'The tensor itself.'
def pow(input: Tensor | _Number, exponent: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self` to the power of `exponent`.'
def prod(input: Tensor, dim: builtins.int | builtins.str | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: 'The product over `dim`, or of everything.'
def promote_types(type1: _dtype, type2: _dtype) -> _dtype: 'The smallest dtype that is of no lower kind or size than either.'
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'With `source` written or added at the given places of the flattened tensor.'
def quantile(input: Tensor, q: Tensor | _Number, dim: builtins.int | builtins.str | None=None, keepdim: builtins.bool=False, *, interpolation: builtins.str='linear', out: Tensor | None=None) -> Tensor: 'The quantiles `q`, each from 0 to 1.'
def rad2deg(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'Radians as degrees.'
@overload
def rand(size: Sequence[builtins.int], *, generator: Generator | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, names: Sequence[builtins.str | EllipsisType | None] | None=None, out: Tensor | None=None) -> Tensor: 'Uniform numbers from [0, 1).'
@overload
def rand(*size: builtins.int, generator: Generator | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, names: Sequence[builtins.str | EllipsisType | None] | None=None, out: Tensor | None=None) -> Tensor: 'Uniform numbers from [0, 1).'
def rand_like(input: Tensor, *, generator: Generator | None=None, memory_format: _memory_format | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: '`rand` in the shape, dtype and layout of `input`.'
@overload
def randint(high: builtins.int, size: Sequence[builtins.int], *, generator: Generator | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, names: Sequence[builtins.str | EllipsisType | None] | None=None, out: Tensor | None=None) -> Tensor: 'Uniform integers from [0, high).'
@overload
def randint(low: builtins.int, high: builtins.int, size: Sequence[builtins.int], *, generator: Generator | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, names: Sequence[builtins.str | EllipsisType | None] | None=None, out: Tensor | None=None) -> Tensor: 'Uniform integers from [low, high).'
@overload
def randint_like(input: Tensor, high: builtins.int, *, generator: Generator | None=None, memory_format: _memory_format | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: '`randint` in the shape, dtype and layout of `input`.'
@overload
def randint_like(input: Tensor, low: builtins.int, high: builtins.int, *, generator: Generator | None=None, memory_format: _memory_format | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The same, from [low, high).'
@overload
def randn(size: Sequence[builtins.int], *, generator: Generator | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, names: Sequence[builtins.str | EllipsisType | None] | None=None, out: Tensor | None=None) -> Tensor: 'Standard normal numbers.'
@overload
def randn(*size: builtins.int, generator: Generator | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, names: Sequence[builtins.str | EllipsisType | None] | None=None, out: Tensor | None=None) -> Tensor: 'Standard normal numbers.'
def randn_like(input: Tensor, *, generator: Generator | None=None, memory_format: _memory_format | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: '`randn` in the shape, dtype and layout of `input`.'
def randperm(n: builtins.int, *, generator: Generator | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The integers below `n` in a random order.'
def ravel(input: Tensor) -> Tensor: 'The elements as a contiguous vector.'
def real(input: Tensor) -> Tensor: 'The real parts.'
def reciprocal(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`1 / self`.'
def relu(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`maximum(self, 0)`.'
def remainder(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'The remainder of a division, with the sign of `other`.'
@overload
def repeat_interleave(input: Tensor, repeats: Tensor, dim: builtins.int | builtins.str | None=None, *, output_size: builtins.int | None=None, out: Tensor | None=None) -> Tensor: 'Each part along a dimension, as many times as `repeats` says for it.'
@overload
def repeat_interleave(input: Tensor, repeats: builtins.int, dim: builtins.int | builtins.str | None=None, *, output_size: builtins.int | None=None, out: Tensor | None=None) -> Tensor: 'Each part along a dimension, `repeats` times.'
@overload
def repeat_interleave(repeats: Tensor, *, output_size: builtins.int | None=None, out: Tensor | None=None) -> Tensor: 'Each number from 0 on, as many times as `repeats` says for it.'
def reshape(input: Tensor, shape: Sequence[builtins.int]) -> Tensor: 'The elements in another shape: a view if the strides allow it, else a copy.'
def result_type(tensor: Tensor | _Number, other: Tensor | _Number) -> _dtype: 'The dtype that arithmetic on the two gives.'
def roll(input: Tensor, shifts: builtins.int | Sequence[builtins.int], dims: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]=[], *, out: Tensor | None=None) -> Tensor: 'Shifted along dimensions, so that what leaves one end enters the other.'
def rot90(input: Tensor, k: builtins.int=1, dims: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]=[0, 1], *, out: Tensor | None=None) -> Tensor: 'Turned by `k` quarters in the plane of two dimensions.'
def round(input: Tensor, *, decimals: builtins.int=0, out: Tensor | None=None) -> Tensor: 'Rounds to the nearest, and a tie to the even neighbour.'
def row_stack(tensors: Sequence[Tensor], *, out: Tensor | None=None) -> Tensor: 'The tensors one below another.'
def rsqrt(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`1 / sqrt(self)`.'
def rsub(input: Tensor | _Number, other: Tensor | _Number, *, alpha: Tensor | _Number=1, out: Tensor | None=None) -> Tensor: '`other - alpha * self`.'
def scalar_tensor(s: Tensor | _Number, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'A number as a tensor of no dimensions.'
@overload
def scatter(input: Tensor, dim: builtins.int | builtins.str, index: Tensor, src: Tensor, *, out: Tensor | None=None) -> Tensor: 'With `src` written where `index` says along a dimension; the last write stays.'
@overload
def scatter(input: Tensor, dim: builtins.int | builtins.str, index: Tensor, value: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'With `value` written where `index` says along a dimension.'
@overload
def scatter(input: Tensor, dim: builtins.int | builtins.str, index: Tensor, src: Tensor, *, reduce: builtins.str, out: Tensor | None=None) -> Tensor: 'With `src` added or multiplied in where `index` says along a dimension.'
@overload
def scatter(input: Tensor, dim: builtins.int | builtins.str, index: Tensor, value: Tensor | _Number, *, reduce: builtins.str, out: Tensor | None=None) -> Tensor: 'With `value` added or multiplied in where `index` says along a dimension.'
def scatter_add(input: Tensor, dim: builtins.int | builtins.str, index: Tensor, src: Tensor, *, out: Tensor | None=None) -> Tensor: 'With `src` added where `index` says along a dimension.'
def scatter_reduce(input: Tensor, dim: builtins.int | builtins.str, index: Tensor, src: Tensor, reduce: builtins.str, *, include_self: builtins.bool=True, out: Tensor | None=None) -> Tensor: 'With `src` merged in where `index` says, by sum, prod, mean, amax or amin.'
def searchsorted(sorted_sequence: Tensor, input: Tensor | _Number, *, out_int32: builtins.bool=False, right: builtins.bool=False, side: builtins.str | None=None, sorter: Tensor | None=None, out: Tensor | None=None) -> Tensor: 'Where each value would be inserted to keep the last dimension sorted.'
def select(input: Tensor, dim: builtins.int | builtins.str, index: builtins.int) -> Tensor: 'The part at one index of a dimension, without that dimension.'
def select_scatter(input: Tensor, src: Tensor, dim: builtins.int | builtins.str, index: builtins.int, *, out: Tensor | None=None) -> Tensor: 'A copy with `src` in the place of `select(dim, index)`.'
def sgn(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`self / abs(self)`, and 0 at zero.'
def sigmoid(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`1 / (1 + exp(-self))`.'
def sign(input: Tensor, *, out: Tensor | None=None) -> Tensor: '-1, 0 or 1, and 0 for NaN.'
def signbit(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'Whether the sign bit is set.'
def sin(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The sine.'
def sinc(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`sin(pi * self) / (pi * self)`, and 1 at zero.'
def sinh(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The hyperbolic sine.'
def slice_scatter(input: Tensor, src: Tensor, dim: builtins.int | builtins.str=0, start: builtins.int | None=None, end: builtins.int | None=None, step: builtins.int=1, *, out: Tensor | None=None) -> Tensor: 'A copy with `src` in the place of a slice.'
def slogdet(input: Tensor, *, out: Sequence[Tensor] | None=None) -> _return_types.slogdet: "The determinant's sign, and the logarithm of its magnitude."
def softmax(input: Tensor, dim: builtins.int | builtins.str, dtype: _dtype | None=None, *, out: Tensor | None=None) -> Tensor: 'The exponentials, scaled to sum to one along `dim`.'
def sort(input: Tensor, dim: builtins.int | builtins.str=-1, descending: builtins.bool=False, *, stable: builtins.bool=False, out: Sequence[Tensor] | None=None) -> _return_types.sort: 'Sorts along `dim`, always stably. NaN counts as the largest value.'
@overload
def sparse_coo_tensor(indices: Tensor, values: Tensor, size: Sequence[builtins.int] | None=None, *, is_coalesced: builtins.bool | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'A sparse tensor with `values` at the places that the columns of `indices` give.'
@overload
def sparse_coo_tensor(indices: Any, values: Any, size: Any=None, **options: Any) -> Tensor: '`indices` and `values` may be lists or arrays.'
@overload
def split(input: Tensor, split_size: builtins.int, dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: 'Pieces of one size, of which the last may be smaller.'
@overload
def split(input: Tensor, split_size: builtins.int | Sequence[builtins.int], dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: 'Pieces of the given sizes.'
def split_with_sizes(input: Tensor, split_sizes: builtins.int | Sequence[builtins.int], dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: 'Pieces of the given sizes.'
def sqrt(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The square root.'
def square(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`self * self`.'
def squeeze(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None) -> Tensor: 'Without the dimensions of size one, or those of them in `dim`.'
def stack(tensors: Sequence[Tensor], dim: builtins.int | builtins.str=0, *, out: Tensor | None=None) -> Tensor: 'Tensors of one shape joined along a new dimension.'
def std(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, unbiased: builtins.bool | None=None, keepdim: builtins.bool=False, *, correction: Tensor | _Number | None=None, out: Tensor | None=None) -> Tensor: 'The square root of `var`.'
def std_mean(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, unbiased: builtins.bool | None=None, keepdim: builtins.bool=False, *, correction: Tensor | _Number | None=None, out: Sequence[Tensor] | None=None) -> _return_types.std_mean: '`std` and `mean` together.'
def stft(input: Tensor, n_fft: builtins.int, hop_length: builtins.int | None=None, win_length: builtins.int | None=None, window: Tensor | None=None, center: builtins.bool=True, pad_mode: builtins.str='reflect', normalized: builtins.bool=False, onesided: builtins.bool | None=None, return_complex: builtins.bool | None=None, align_to_window: builtins.bool | None=None, *, out: Tensor | None=None) -> Tensor: "The spectra of a signal's overlapping frames, as [..., frequencies, frames]."
def sub(input: Tensor | _Number, other: Tensor | _Number, *, alpha: Tensor | _Number=1, out: Tensor | None=None) -> Tensor: '`self - alpha * other`.'
def subtract(input: Tensor | _Number, other: Tensor | _Number, *, alpha: Tensor | _Number=1, out: Tensor | None=None) -> Tensor: '`self - alpha * other`.'
def sum(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: 'The sum over `dim`, or of everything.'
def svd(input: Tensor, some: builtins.bool=True, compute_uv: builtins.bool=True, *, out: Sequence[Tensor] | None=None) -> _return_types.svd: 'The singular value decomposition: self is `U @ diag(S) @ V.mH`.'
def swapaxes(input: Tensor, axis0: builtins.int | builtins.str, axis1: builtins.int | builtins.str) -> Tensor: 'Two dimensions swapped.'
def swapdims(input: Tensor, dim0: builtins.int | builtins.str, dim1: builtins.int | builtins.str) -> Tensor: 'Two dimensions swapped.'
def t(input: Tensor) -> Tensor: 'The transpose of a matrix.'
def take(input: Tensor, index: Tensor, *, out: Tensor | None=None) -> Tensor: 'The elements at the given places of the flattened tensor.'
def take_along_dim(input: Tensor, indices: Tensor, dim: builtins.int | builtins.str | None=None, *, out: Tensor | None=None) -> Tensor: 'The elements that `indices` picks along a dimension, with broadcasting.'
def tan(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The tangent.'
def tanh(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The hyperbolic tangent.'
@overload
def tensor_split(input: Tensor, tensor_indices_or_sections: Tensor, dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: 'Pieces, by a tensor that holds their number or the places to cut.'
@overload
def tensor_split(input: Tensor, sections: builtins.int, dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: '`sections` pieces whose sizes differ by one at most.'
@overload
def tensor_split(input: Tensor, indices: builtins.int | Sequence[builtins.int], dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: 'The pieces between the given indices.'
@overload
def tensordot(a: Tensor, b: Tensor, dims: builtins.int | builtins.str=2, *, out: Tensor | None=None) -> Tensor: 'Contracts the last `dims` dimensions of `a` with the first of `b`.'
@overload
def tensordot(a: Tensor, b: Tensor, dims_a: builtins.int | builtins.str | Sequence[builtins.int | builtins.str], dims_b: builtins.int | builtins.str | Sequence[builtins.int | builtins.str], *, out: Tensor | None=None) -> Tensor: 'Contracts the listed dimensions, pair by pair.'
@overload
def tensordot(a: Tensor, b: Tensor, dims: Sequence[Sequence[builtins.int]]) -> Tensor: '`dims` may hold both lists.'
def tile(input: Tensor, dims: builtins.int | builtins.str | Sequence[builtins.int | builtins.str], *, out: Tensor | None=None) -> Tensor: 'Copies of the whole tensor along the last dimensions.'
def topk(input: Tensor, k: builtins.int, dim: builtins.int | builtins.str=-1, largest: builtins.bool=True, sorted: builtins.bool=True, *, out: Sequence[Tensor] | None=None) -> _return_types.topk: 'The `k` largest or smallest elements along `dim`, in order.'
def trace(input: Tensor, *, out: Tensor | None=None) -> Tensor: "The sum of a matrix's diagonal."
def transpose(input: Tensor, dim0: builtins.int | builtins.str, dim1: builtins.int | builtins.str) -> Tensor: 'Two dimensions swapped.'
@overload
def trapezoid(y: Tensor, x: Tensor, *, dim: builtins.int | builtins.str=-1, out: Tensor | None=None) -> Tensor: 'The integral of `y` over the points `x`, by the trapezoidal rule.'
@overload
def trapezoid(y: Tensor, *, dx: Tensor | _Number=1, dim: builtins.int | builtins.str=-1, out: Tensor | None=None) -> Tensor: 'The same, for points that are `dx` apart.'
@overload
def trapz(y: Tensor, x: Tensor, *, dim: builtins.int | builtins.str=-1, out: Tensor | None=None) -> Tensor: 'The integral of `y` over the points `x`, by the trapezoidal rule.'
@overload
def trapz(y: Tensor, *, dx: Tensor | _Number=1, dim: builtins.int | builtins.str=-1, out: Tensor | None=None) -> Tensor: 'The same, for points that are `dx` apart.'
def tril(input: Tensor, diagonal: builtins.int=0, *, out: Tensor | None=None) -> Tensor: 'With zeros above a diagonal.'
def tril_indices(row: builtins.int, col: builtins.int, offset: builtins.int=0, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: "The rows and the columns of a matrix's lower triangle."
def triu(input: Tensor, diagonal: builtins.int=0, *, out: Tensor | None=None) -> Tensor: 'With zeros below a diagonal.'
def triu_indices(row: builtins.int, col: builtins.int, offset: builtins.int=0, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: "The rows and the columns of a matrix's upper triangle."
def true_divide(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self / other`, never rounded to an integer.'
def trunc(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'Rounds towards zero.'
def unbind(input: Tensor, dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: 'The parts at each index of a dimension.'
@overload
def unflatten(input: Tensor, dim: builtins.int | builtins.str, sizes: builtins.int | Sequence[builtins.int], names: Sequence[builtins.str | EllipsisType | None] | None=None) -> Tensor: 'One dimension split into several.'
@overload
def unflatten(input: Tensor, dim: builtins.int | builtins.str, sizes: Sequence[builtins.tuple[builtins.str, builtins.int]]) -> Tensor: '`sizes` may be pairs of a name and a size.'
def unique(input: Tensor, sorted: builtins.bool=True, return_inverse: builtins.bool=False, return_counts: builtins.bool=False, dim: builtins.int | builtins.str | None=None) -> Any: 'The distinct elements or slices in order, then the inverse indices and the counts if asked.'
def unique_consecutive(input: Tensor, return_inverse: builtins.bool=False, return_counts: builtins.bool=False, dim: builtins.int | builtins.str | None=None) -> Any: 'Like `unique`, but it merges only equal neighbours.'
def unsqueeze(input: Tensor, dim: builtins.int | builtins.str) -> Tensor: 'With a new dimension of size one.'
def var(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, unbiased: builtins.bool | None=None, keepdim: builtins.bool=False, *, correction: Tensor | _Number | None=None, out: Tensor | None=None) -> Tensor: 'The variance, with a divisor of the count less `correction`, which is 1 by default.'
def var_mean(input: Tensor, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, unbiased: builtins.bool | None=None, keepdim: builtins.bool=False, *, correction: Tensor | _Number | None=None, out: Sequence[Tensor] | None=None) -> _return_types.var_mean: '`var` and `mean` together.'
def vdot(input: Tensor, other: Tensor, *, out: Tensor | None=None) -> Tensor: 'The inner product of two vectors, the first conjugated.'
def view_as_complex(input: Tensor) -> Tensor: 'The pairs of floats in the last dimension as complex numbers.'
def view_as_real(input: Tensor) -> Tensor: 'Complex numbers as pairs of floats, in a new last dimension.'
@overload
def vsplit(input: Tensor, sections: builtins.int) -> builtins.tuple[Tensor, ...]: 'Equal groups of rows.'
@overload
def vsplit(input: Tensor, indices: builtins.int | Sequence[builtins.int]) -> builtins.tuple[Tensor, ...]: 'The groups of rows between the given indices.'
def vstack(tensors: Sequence[Tensor], *, out: Tensor | None=None) -> Tensor: 'The tensors one below another.'
@overload
def where(condition: Tensor, input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`input` where `condition` holds, and `other` elsewhere.'
@overload
def where(condition: Tensor) -> builtins.tuple[Tensor, ...]: 'The indices of the true elements, a tensor for each dimension.'
def xlog1py(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`input * log1p(other)`, and 0 where `input` is 0.'
def xlogy(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self * log(other)`, and 0 where `self` is 0.'
def zero_(input: Tensor) -> Tensor: 'Sets every element to zero.'
@overload
def zeros(size: Sequence[builtins.int], *, names: Sequence[builtins.str | EllipsisType | None] | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'A tensor of zeros.'
@overload
def zeros(*size: builtins.int, names: Sequence[builtins.str | EllipsisType | None] | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'A tensor of zeros.'
def zeros_like(input: Tensor, *, memory_format: _memory_format | None=None, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'Zeros in a tensor like `input`.'
def zeta(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: 'The Hurwitz zeta function.'
