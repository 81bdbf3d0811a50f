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
from headrace._C._autograd import _AutogradAttributes

class _Methods(_AutogradAttributes):
    def abs(self) -> Tensor: 'The magnitude.'
    def abs_(self) -> Tensor: 'The magnitude.'
    def absolute(self) -> Tensor: 'The magnitude.'
    def absolute_(self) -> Tensor: 'The magnitude.'
    def acos(self) -> Tensor: 'The inverse cosine.'
    def acos_(self) -> Tensor: 'The inverse cosine.'
    def acosh(self) -> Tensor: 'The inverse hyperbolic cosine.'
    def acosh_(self) -> Tensor: 'The inverse hyperbolic cosine.'
    def add(self, other: Tensor | _Number, *, alpha: Tensor | _Number=1) -> Tensor: '`self + alpha * other`.'
    def add_(self, other: Tensor | _Number, *, alpha: Tensor | _Number=1) -> Tensor: '`self + alpha * other`.'
    def addbmm(self, batch1: Tensor, batch2: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1) -> Tensor: '`addmm` with the sum of a batch of products.'
    def addbmm_(self, batch1: Tensor, batch2: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1) -> Tensor: '`addmm` with the sum of a batch of products.'
    def addcdiv(self, tensor1: Tensor, tensor2: Tensor, *, value: Tensor | _Number=1) -> Tensor: '`self + value * tensor1 / tensor2`.'
    def addcdiv_(self, tensor1: Tensor, tensor2: Tensor, *, value: Tensor | _Number=1) -> Tensor: '`self + value * tensor1 / tensor2`.'
    def addcmul(self, tensor1: Tensor, tensor2: Tensor, *, value: Tensor | _Number=1) -> Tensor: '`self + value * tensor1 * tensor2`.'
    def addcmul_(self, tensor1: Tensor, tensor2: Tensor, *, value: Tensor | _Number=1) -> Tensor: '`self + value * tensor1 * tensor2`.'
    def addmm(self, mat1: Tensor, mat2: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1) -> Tensor: '`beta * self + alpha * (mat1 @ mat2)`. If `beta` is 0, `self` is not read.'
    def addmm_(self, mat1: Tensor, mat2: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1) -> Tensor: '`beta * self + alpha * (mat1 @ mat2)`. If `beta` is 0, `self` is not read.'
    def addmv(self, mat: Tensor, vec: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1) -> Tensor: '`beta * self + alpha * (mat @ vec)`.'
    def addmv_(self, mat: Tensor, vec: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1) -> Tensor: '`beta * self + alpha * (mat @ vec)`.'
    def addr(self, vec1: Tensor, vec2: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1) -> Tensor: '`beta * self + alpha * outer(vec1, vec2)`.'
    def addr_(self, vec1: Tensor, vec2: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1) -> Tensor: '`beta * self + alpha * outer(vec1, vec2)`.'
    def adjoint(self) -> Tensor: 'The conjugate transpose of the last two dimensions.'
    def align_as(self, other: Tensor) -> Tensor: 'Aligned to the names of `other`.'
    @overload
    def align_to(self, names: Sequence[builtins.str | EllipsisType | None]) -> Tensor: 'The dimensions in the order of `names`; a new name gets size one.'
    @overload
    def align_to(self, *names: builtins.str | EllipsisType | None) -> Tensor: 'The dimensions in the order of `names`; a new name gets size one.'
    def all(self, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False) -> Tensor: 'Whether every element is nonzero.'
    def allclose(self, other: Tensor, rtol: builtins.float=1e-05, atol: builtins.float=1e-08, equal_nan: builtins.bool=False) -> builtins.bool: 'Whether `isclose` holds everywhere.'
    def amax(self, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False) -> Tensor: 'The largest elements over `dim`. Ties share the gradient.'
    def amin(self, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False) -> Tensor: 'The smallest elements over `dim`. Ties share the gradient.'
    def aminmax(self, *, dim: builtins.int | builtins.str | None=None, keepdim: builtins.bool=False) -> _return_types.aminmax: '`amin` and `amax` together.'
    def angle(self) -> Tensor: 'The angle in the complex plane, which is pi for a negative real number.'
    def any(self, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False) -> Tensor: 'Whether some element is nonzero.'
    def arccos(self) -> Tensor: 'The inverse cosine.'
    def arccos_(self) -> Tensor: 'The inverse cosine.'
    def arccosh(self) -> Tensor: 'The inverse hyperbolic cosine.'
    def arccosh_(self) -> Tensor: 'The inverse hyperbolic cosine.'
    def arcsin(self) -> Tensor: 'The inverse sine.'
    def arcsin_(self) -> Tensor: 'The inverse sine.'
    def arcsinh(self) -> Tensor: 'The inverse hyperbolic sine.'
    def arcsinh_(self) -> Tensor: 'The inverse hyperbolic sine.'
    def arctan(self) -> Tensor: 'The inverse tangent.'
    def arctan2(self, other: Tensor) -> Tensor: 'The angle of the point whose y is `self` and whose x is `other`.'
    def arctan2_(self, other: Tensor) -> Tensor: 'The angle of the point whose y is `self` and whose x is `other`.'
    def arctan_(self) -> Tensor: 'The inverse tangent.'
    def arctanh(self) -> Tensor: 'The inverse hyperbolic tangent.'
    def arctanh_(self) -> Tensor: 'The inverse hyperbolic tangent.'
    def argmax(self, dim: builtins.int | builtins.str | None=None, keepdim: builtins.bool=False) -> Tensor: 'The index of the first largest element.'
    def argmin(self, dim: builtins.int | builtins.str | None=None, keepdim: builtins.bool=False) -> Tensor: 'The index of the first smallest element.'
    def argsort(self, dim: builtins.int | builtins.str=-1, descending: builtins.bool=False, *, stable: builtins.bool=False) -> Tensor: 'The indices that `sort` gives.'
    def argwhere(self) -> Tensor: 'The indices of the elements that are not zero, as rows.'
    def as_strided(self, size: Sequence[builtins.int], stride: Sequence[builtins.int], storage_offset: builtins.int | None=None) -> Tensor: 'Any view that lies inside the same storage.'
    def as_strided_(self, size: Sequence[builtins.int], stride: Sequence[builtins.int], storage_offset: builtins.int | None=None) -> Tensor: 'Any view that lies inside the same storage.'
    def asin(self) -> Tensor: 'The inverse sine.'
    def asin_(self) -> Tensor: 'The inverse sine.'
    def asinh(self) -> Tensor: 'The inverse hyperbolic sine.'
    def asinh_(self) -> Tensor: 'The inverse hyperbolic sine.'
    def atan(self) -> Tensor: 'The inverse tangent.'
    def atan2(self, other: Tensor) -> Tensor: 'The angle of the point whose y is `self` and whose x is `other`.'
    def atan2_(self, other: Tensor) -> Tensor: 'The angle of the point whose y is `self` and whose x is `other`.'
    def atan_(self) -> Tensor: 'The inverse tangent.'
    def atanh(self) -> Tensor: 'The inverse hyperbolic tangent.'
    def atanh_(self) -> Tensor: 'The inverse hyperbolic tangent.'
    def baddbmm(self, batch1: Tensor, batch2: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1) -> Tensor: '`addmm` for each matrix of a batch.'
    def baddbmm_(self, batch1: Tensor, batch2: Tensor, *, beta: Tensor | _Number=1, alpha: Tensor | _Number=1) -> Tensor: '`addmm` for each matrix of a batch.'
    @overload
    def bernoulli(self, *, generator: Generator | None=None) -> Tensor: 'Ones with the probabilities in `self`, and otherwise zeros.'
    @overload
    def bernoulli(self, p: builtins.float, *, generator: Generator | None=None) -> Tensor: 'Ones with probability `p`, in the shape and dtype of `self`.'
    def bernoulli_(self, p: Tensor | _Number=0.5, *, generator: Generator | None=None) -> Tensor: 'Fills with ones with probability `p`, and otherwise zeros.'
    def bfloat16(self, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor as bfloat16.'
    def bincount(self, weights: Tensor | None=None, minlength: builtins.int=0) -> Tensor: 'How often each integer from 0 on occurs, or the sum of its weights.'
    def bitwise_and(self, other: Tensor | _Number) -> Tensor: 'The bits that are set in both.'
    def bitwise_and_(self, other: Tensor | _Number) -> Tensor: 'The bits that are set in both.'
    def bitwise_left_shift(self, other: Tensor | _Number) -> Tensor: '`self << other`.'
    def bitwise_left_shift_(self, other: Tensor | _Number) -> Tensor: '`self << other`.'
    def bitwise_not(self) -> Tensor: '`~self`.'
    def bitwise_not_(self) -> Tensor: '`~self`.'
    def bitwise_or(self, other: Tensor | _Number) -> Tensor: 'The bits that are set in either.'
    def bitwise_or_(self, other: Tensor | _Number) -> Tensor: 'The bits that are set in either.'
    def bitwise_right_shift(self, other: Tensor | _Number) -> Tensor: '`self >> other`, which keeps the sign.'
    def bitwise_right_shift_(self, other: Tensor | _Number) -> Tensor: '`self >> other`, which keeps the sign.'
    def bitwise_xor(self, other: Tensor | _Number) -> Tensor: 'The bits that are set in just one.'
    def bitwise_xor_(self, other: Tensor | _Number) -> Tensor: 'The bits that are set in just one.'
    def bmm(self, mat2: Tensor) -> Tensor: 'The products of two batches of matrices.'
    def bool(self, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor as bool: itself, if it is that already.'
    @overload
    def broadcast_to(self, size: Sequence[builtins.int]) -> Tensor: 'Expanded to a shape.'
    @overload
    def broadcast_to(self, *size: builtins.int) -> Tensor: 'Expanded to a shape.'
    def byte(self, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor as uint8.'
    def cauchy_(self, median: builtins.float=0, sigma: builtins.float=1, *, generator: Generator | None=None) -> Tensor: 'Fills with Cauchy numbers.'
    def cdouble(self, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor as complex128.'
    def ceil(self) -> Tensor: 'Rounds up.'
    def ceil_(self) -> Tensor: 'Rounds up.'
    def cfloat(self, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor as complex64.'
    def char(self, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor as int8: itself, if it is that already.'
    def cholesky_inverse(self, upper: builtins.bool=False) -> Tensor: 'The inverse of a matrix, given its Cholesky factor.'
    def cholesky_solve(self, input2: Tensor, upper: builtins.bool=False) -> Tensor: 'The X of `A @ X = self`, given the Cholesky factor of A.'
    def chunk(self, chunks: builtins.int, dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: 'At most `chunks` pieces of one size, of which the last may be smaller.'
    def clamp(self, min: Tensor | _Number | None=None, max: Tensor | _Number | None=None) -> Tensor: '`minimum(maximum(self, min), max)`.'
    def clamp_(self, min: Tensor | _Number | None=None, max: Tensor | _Number | None=None) -> Tensor: '`minimum(maximum(self, min), max)`.'
    def clamp_max(self, max: Tensor | _Number) -> Tensor: 'Lowers what is above `max` to it.'
    def clamp_max_(self, max: Tensor | _Number) -> Tensor: 'Lowers what is above `max` to it.'
    def clamp_min(self, min: Tensor | _Number) -> Tensor: 'Raises what is below `min` to it.'
    def clamp_min_(self, min: Tensor | _Number) -> Tensor: 'Raises what is below `min` to it.'
    def clip(self, min: Tensor | _Number | None=None, max: Tensor | _Number | None=None) -> Tensor: '`minimum(maximum(self, min), max)`.'
    def clip_(self, min: Tensor | _Number | None=None, max: Tensor | _Number | None=None) -> Tensor: '`minimum(maximum(self, min), max)`.'
    def clone(self, *, memory_format: _memory_format | None=None) -> Tensor: 'A copy in new memory.'
    def coalesce(self) -> Tensor: 'The sparse tensor with one entry for each place, in order: itself, if it is so already.'
    def conj(self) -> Tensor: 'The complex conjugate, in new memory. A real tensor is returned itself.'
    def conj_physical(self) -> Tensor: 'The complex conjugate.'
    def conj_physical_(self) -> Tensor: 'The complex conjugate.'
    def contiguous(self, *, memory_format: _memory_format=...) -> Tensor: 'The tensor itself if it is laid out in this format, else a copy that is.'
    def copy_(self, src: Tensor | _Number, non_blocking: builtins.bool=False) -> Tensor: 'Overwrites the elements with those of `src`, broadcast and converted.'
    def copysign(self, other: Tensor | _Number) -> Tensor: 'The magnitude of `self` with the sign of `other`.'
    def copysign_(self, other: Tensor | _Number) -> Tensor: 'The magnitude of `self` with the sign of `other`.'
    def cos(self) -> Tensor: 'The cosine.'
    def cos_(self) -> Tensor: 'The cosine.'
    def cosh(self) -> Tensor: 'The hyperbolic cosine.'
    def cosh_(self) -> Tensor: 'The hyperbolic cosine.'
    @overload
    def count_nonzero(self, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None) -> Tensor: 'The number of nonzero elements.'
    @overload
    def count_nonzero(self, *dim: builtins.int | builtins.str) -> Tensor: 'The number of nonzero elements.'
    def cross(self, other: Tensor, dim: builtins.int | builtins.str | None=None) -> Tensor: 'The cross product along `dim`, or along the first dimension of size 3.'
    def cummax(self, dim: builtins.int | builtins.str) -> _return_types.cummax: 'The running maximum along `dim`, and where it last occurred.'
    def cummin(self, dim: builtins.int | builtins.str) -> _return_types.cummin: 'The running minimum along `dim`, and where it last occurred.'
    def cumprod(self, dim: builtins.int | builtins.str, *, dtype: _dtype | None=None) -> Tensor: 'The running product along `dim`.'
    def cumprod_(self, dim: builtins.int | builtins.str, *, dtype: _dtype | None=None) -> Tensor: 'The running product along `dim`.'
    def cumsum(self, dim: builtins.int | builtins.str, *, dtype: _dtype | None=None) -> Tensor: 'The running sum along `dim`.'
    def cumsum_(self, dim: builtins.int | builtins.str, *, dtype: _dtype | None=None) -> Tensor: 'The running sum along `dim`.'
    def data_ptr(self) -> builtins.int: 'The address of the first element.'
    def deg2rad(self) -> Tensor: 'Degrees as radians.'
    def deg2rad_(self) -> Tensor: 'Degrees as radians.'
    def det(self) -> Tensor: 'The determinant.'
    def detach(self) -> Tensor: 'The same elements, without their history.'
    def diag(self, diagonal: builtins.int=0) -> Tensor: 'A matrix with this vector on a diagonal, or a diagonal of this matrix.'
    def diag_embed(self, offset: builtins.int=0, dim1: builtins.int | builtins.str=-2, dim2: builtins.int | builtins.str=-1) -> Tensor: 'Matrices that have the last dimension on a diagonal.'
    def diagflat(self, offset: builtins.int=0) -> Tensor: 'A matrix with all the elements on a diagonal.'
    def diagonal(self, offset: builtins.int=0, dim1: builtins.int | builtins.str=0, dim2: builtins.int | builtins.str=1) -> Tensor: 'A diagonal of two dimensions, as the last dimension.'
    def diagonal_scatter(self, src: Tensor, offset: builtins.int=0, dim1: builtins.int | builtins.str=0, dim2: builtins.int | builtins.str=1) -> Tensor: 'A copy with `src` in the place of a diagonal.'
    def diff(self, n: builtins.int=1, dim: builtins.int | builtins.str=-1, prepend: Tensor | None=None, append: Tensor | None=None) -> Tensor: 'The differences of neighbours along `dim`, taken `n` times.'
    def digamma(self) -> Tensor: 'The derivative of `lgamma`.'
    def digamma_(self) -> Tensor: 'The derivative of `lgamma`.'
    def dim(self) -> builtins.int: 'The number of dimensions.'
    def dist(self, other: Tensor, p: Tensor | _Number=2) -> Tensor: 'The p-norm of the difference.'
    @overload
    def div(self, other: Tensor | _Number) -> Tensor: '`self / other`, which is floating even for integers.'
    @overload
    def div(self, other: Tensor | _Number, *, rounding_mode: builtins.str | None) -> Tensor: "`self / other`, rounded towards zero by 'trunc' and down by 'floor'."
    @overload
    def div_(self, other: Tensor | _Number) -> Tensor: '`self / other`, which is floating even for integers.'
    @overload
    def div_(self, other: Tensor | _Number, *, rounding_mode: builtins.str | None) -> Tensor: "`self / other`, rounded towards zero by 'trunc' and down by 'floor'."
    @overload
    def divide(self, other: Tensor | _Number) -> Tensor: '`self / other`, which is floating even for integers.'
    @overload
    def divide(self, other: Tensor | _Number, *, rounding_mode: builtins.str | None) -> Tensor: "`self / other`, rounded towards zero by 'trunc' and down by 'floor'."
    @overload
    def divide_(self, other: Tensor | _Number) -> Tensor: '`self / other`, which is floating even for integers.'
    @overload
    def divide_(self, other: Tensor | _Number, *, rounding_mode: builtins.str | None) -> Tensor: "`self / other`, rounded towards zero by 'trunc' and down by 'floor'."
    def dot(self, tensor: Tensor) -> Tensor: 'The inner product of two vectors.'
    def double(self, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor as float64: itself, if it is that already.'
    @overload
    def dsplit(self, sections: builtins.int) -> builtins.tuple[Tensor, ...]: 'Equal pieces along the third dimension.'
    @overload
    def dsplit(self, indices: builtins.int | Sequence[builtins.int]) -> builtins.tuple[Tensor, ...]: 'The pieces between the given indices of the third dimension.'
    @overload
    def dsplit(self, *indices: builtins.int) -> builtins.tuple[Tensor, ...]: 'The pieces between the given indices of the third dimension.'
    def element_size(self) -> builtins.int: 'The bytes of one element.'
    def eq(self, other: Tensor | _Number) -> Tensor: '`self == other`.'
    def eq_(self, other: Tensor | _Number) -> Tensor: '`self == other`.'
    def equal(self, other: Tensor) -> builtins.bool: 'Whether the shapes and all the elements are equal.'
    def erf(self) -> Tensor: 'The error function.'
    def erf_(self) -> Tensor: 'The error function.'
    def erfc(self) -> Tensor: '`1 - erf(self)`, accurate for large values.'
    def erfc_(self) -> Tensor: '`1 - erf(self)`, accurate for large values.'
    def erfinv(self) -> Tensor: 'The inverse of the error function.'
    def erfinv_(self) -> Tensor: 'The inverse of the error function.'
    def exp(self) -> Tensor: 'e to the power of `self`.'
    def exp2(self) -> Tensor: '2 to the power of `self`.'
    def exp2_(self) -> Tensor: '2 to the power of `self`.'
    def exp_(self) -> Tensor: 'e to the power of `self`.'
    @overload
    def expand(self, size: Sequence[builtins.int]) -> Tensor: 'Dimensions of size one repeated without a copy; -1 keeps a size.'
    @overload
    def expand(self, *size: builtins.int) -> Tensor: 'Dimensions of size one repeated without a copy; -1 keeps a size.'
    def expand_as(self, other: Tensor) -> Tensor: 'Expanded to the shape of `other`.'
    def expm1(self) -> Tensor: '`exp(self) - 1`, accurate near zero.'
    def expm1_(self) -> Tensor: '`exp(self) - 1`, accurate near zero.'
    def exponential_(self, lambd: builtins.float=1, *, generator: Generator | None=None) -> Tensor: 'Fills with exponential numbers of rate `lambd`.'
    def fill_(self, value: Tensor | _Number) -> Tensor: 'Sets every element to one value.'
    def fix(self) -> Tensor: 'Rounds towards zero.'
    def fix_(self) -> Tensor: 'Rounds towards zero.'
    @overload
    def flatten(self, start_dim: builtins.int | builtins.str=0, end_dim: builtins.int | builtins.str=-1) -> Tensor: 'A run of dimensions merged into one.'
    @overload
    def flatten(self, start_dim: builtins.int | builtins.str, end_dim: builtins.int | builtins.str, out_dim: builtins.str) -> Tensor: 'A run of dimensions merged into one of the name `out_dim`.'
    @overload
    def flatten(self, dims: Sequence[builtins.str | EllipsisType | None], out_dim: builtins.str) -> Tensor: 'A run of named dimensions merged into one of the name `out_dim`.'
    @overload
    def flip(self, dims: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]) -> Tensor: 'Reversed along the given dimensions.'
    @overload
    def flip(self, *dims: builtins.int | builtins.str) -> Tensor: 'Reversed along the given dimensions.'
    def fliplr(self) -> Tensor: 'With the columns reversed.'
    def flipud(self) -> Tensor: 'With the rows reversed.'
    def float(self, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor as float32: itself, if it is that already.'
    def float_power(self, exponent: Tensor | _Number) -> Tensor: 'A power, in double precision.'
    def float_power_(self, exponent: Tensor | _Number) -> Tensor: 'A power, in double precision.'
    def floor(self) -> Tensor: 'Rounds down.'
    def floor_(self) -> Tensor: 'Rounds down.'
    def floor_divide(self, other: Tensor | _Number) -> Tensor: '`self / other`, rounded down.'
    def floor_divide_(self, other: Tensor | _Number) -> Tensor: '`self / other`, rounded down.'
    def fmax(self, other: Tensor) -> Tensor: 'The larger of each pair, passing over NaN.'
    def fmin(self, other: Tensor) -> Tensor: 'The smaller of each pair, passing over NaN.'
    def fmod(self, other: Tensor | _Number) -> Tensor: 'The remainder of a division, with the sign of `self`.'
    def fmod_(self, other: Tensor | _Number) -> Tensor: 'The remainder of a division, with the sign of `self`.'
    def frac(self) -> Tensor: '`self - trunc(self)`.'
    def frac_(self) -> Tensor: '`self - trunc(self)`.'
    def frexp(self) -> _return_types.frexp: 'Splits each number into a fraction and a power of two.'
    def gather(self, dim: builtins.int | builtins.str, index: Tensor) -> Tensor: 'The elements that `index` picks along a dimension.'
    def gcd(self, other: Tensor) -> Tensor: 'The greatest common divisor.'
    def gcd_(self, other: Tensor) -> Tensor: 'The greatest common divisor.'
    def ge(self, other: Tensor | _Number) -> Tensor: '`self >= other`.'
    def ge_(self, other: Tensor | _Number) -> Tensor: '`self >= other`.'
    def geometric_(self, p: builtins.float, *, generator: Generator | None=None) -> Tensor: 'Fills with the numbers of trials up to a first success of probability `p`.'
    def geqrf(self) -> _return_types.geqrf: 'The R of `linalg.qr` with Householder reflectors below it, and their scales.'
    def ger(self, vec2: Tensor) -> Tensor: 'The outer product of two vectors.'
    def greater(self, other: Tensor | _Number) -> Tensor: '`self > other`.'
    def greater_(self, other: Tensor | _Number) -> Tensor: '`self > other`.'
    def greater_equal(self, other: Tensor | _Number) -> Tensor: '`self >= other`.'
    def greater_equal_(self, other: Tensor | _Number) -> Tensor: '`self >= other`.'
    def gt(self, other: Tensor | _Number) -> Tensor: '`self > other`.'
    def gt_(self, other: Tensor | _Number) -> Tensor: '`self > other`.'
    def half(self, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor as float16.'
    def has_names(self) -> builtins.bool: 'Whether a dimension has a name.'
    def heaviside(self, values: Tensor) -> Tensor: '0 below zero, `values` at zero and 1 above.'
    def heaviside_(self, values: Tensor) -> Tensor: '0 below zero, `values` at zero and 1 above.'
    def histc(self, bins: builtins.int=100, min: Tensor | _Number=0, max: Tensor | _Number=0) -> Tensor: "Counts in equal bins from `min` to `max`, or over the data's range if they are equal."
    @overload
    def hsplit(self, sections: builtins.int) -> builtins.tuple[Tensor, ...]: 'Equal groups of columns.'
    @overload
    def hsplit(self, indices: builtins.int | Sequence[builtins.int]) -> builtins.tuple[Tensor, ...]: 'The groups of columns between the given indices.'
    @overload
    def hsplit(self, *indices: builtins.int) -> builtins.tuple[Tensor, ...]: 'The groups of columns between the given indices.'
    def hypot(self, other: Tensor) -> Tensor: '`sqrt(self ** 2 + other ** 2)`, without overflow.'
    def hypot_(self, other: Tensor) -> Tensor: '`sqrt(self ** 2 + other ** 2)`, without overflow.'
    def i0(self) -> Tensor: 'The modified Bessel function of the first kind and order 0.'
    def i0_(self) -> Tensor: 'The modified Bessel function of the first kind and order 0.'
    def igamma(self, other: Tensor) -> Tensor: 'The regularised lower incomplete gamma function of order `self`.'
    def igamma_(self, other: Tensor) -> Tensor: 'The regularised lower incomplete gamma function of order `self`.'
    def igammac(self, other: Tensor) -> Tensor: '`1 - igamma(self, other)`, without the loss.'
    def igammac_(self, other: Tensor) -> Tensor: '`1 - igamma(self, other)`, without the loss.'
    def index_add(self, dim: builtins.int | builtins.str, index: Tensor, source: Tensor, *, alpha: Tensor | _Number=1) -> Tensor: 'With the parts of `alpha * source` added at the given indices of a dimension.'
    def index_add_(self, dim: builtins.int | builtins.str, index: Tensor, source: Tensor, *, alpha: Tensor | _Number=1) -> Tensor: 'With the parts of `alpha * source` added at the given indices of a dimension.'
    def index_copy(self, dim: builtins.int | builtins.str, index: Tensor, source: Tensor) -> Tensor: 'With the parts of `source` at the given indices of a dimension.'
    def index_copy_(self, dim: builtins.int | builtins.str, index: Tensor, source: Tensor) -> Tensor: 'With the parts of `source` at the given indices of a dimension.'
    def index_fill(self, dim: builtins.int | builtins.str, index: Tensor, value: Tensor | _Number) -> Tensor: 'With `value` at the given indices of a dimension.'
    def index_fill_(self, dim: builtins.int | builtins.str, index: Tensor, value: Tensor | _Number) -> Tensor: 'With `value` at the given indices of a dimension.'
    def index_put(self, indices: Sequence[Tensor | None], values: Tensor, accumulate: builtins.bool=False) -> Tensor: 'With `values` written or added at what `indices` pick.'
    def index_put_(self, indices: Sequence[Tensor | None], values: Tensor, accumulate: builtins.bool=False) -> Tensor: 'With `values` written or added at what `indices` pick.'
    def index_select(self, dim: builtins.int | builtins.str, index: Tensor) -> Tensor: 'The parts at the given indices of a dimension.'
    def indices(self) -> Tensor: 'The places of a coalesced sparse tensor, as columns.'
    def inner(self, other: Tensor) -> Tensor: 'The sums of products over the last dimension of each.'
    def int(self, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor as int32: itself, if it is that already.'
    def inverse(self) -> Tensor: 'The inverse of a matrix.'
    def is_coalesced(self) -> builtins.bool: 'Whether the sparse tensor is known to have one entry for each place, in order.'
    def is_complex(self) -> builtins.bool: 'Whether the dtype is complex.'
    def is_contiguous(self, memory_format: _memory_format=...) -> builtins.bool: 'Whether the elements lie without gaps, in the order of `memory_format`.'
    def is_floating_point(self) -> builtins.bool: 'Whether the dtype is a real float.'
    def is_nonzero(self) -> builtins.bool: 'Whether the only element is not zero.'
    def is_signed(self) -> builtins.bool: 'Whether the dtype has negative numbers.'
    def isclose(self, other: Tensor, rtol: builtins.float=1e-05, atol: builtins.float=1e-08, equal_nan: builtins.bool=False) -> Tensor: '`abs(self - other) <= atol + rtol * abs(other)`.'
    def isfinite(self) -> Tensor: 'Whether an element is neither NaN nor infinite.'
    def isinf(self) -> Tensor: 'Whether an element is infinite.'
    def isnan(self) -> Tensor: 'Whether an element is NaN.'
    def isneginf(self) -> Tensor: 'Whether an element is minus infinity.'
    def isposinf(self) -> Tensor: 'Whether an element is plus infinity.'
    def isreal(self) -> Tensor: "Whether an element's imaginary part is zero."
    def istft(self, n_fft: builtins.int, hop_length: builtins.int | None=None, win_length: builtins.int | None=None, window: Tensor | None=None, center: builtins.bool=True, normalized: builtins.bool=False, onesided: builtins.bool | None=None, length: builtins.int | None=None, return_complex: builtins.bool=False) -> Tensor: 'The signal whose `stft` is nearest to `self`.'
    def item(self) -> Any: 'The only element, as a Python number.'
    def kron(self, other: Tensor) -> Tensor: 'The Kronecker product.'
    def kthvalue(self, k: builtins.int, dim: builtins.int | builtins.str=-1, keepdim: builtins.bool=False) -> _return_types.kthvalue: 'The `k`th smallest element along `dim`, counted from 1.'
    def lcm(self, other: Tensor) -> Tensor: 'The least common multiple.'
    def lcm_(self, other: Tensor) -> Tensor: 'The least common multiple.'
    def ldexp(self, other: Tensor) -> Tensor: '`self * 2 ** other`.'
    def ldexp_(self, other: Tensor) -> Tensor: '`self * 2 ** other`.'
    def le(self, other: Tensor | _Number) -> Tensor: '`self <= other`.'
    def le_(self, other: Tensor | _Number) -> Tensor: '`self <= other`.'
    def lerp(self, end: Tensor, weight: Tensor | _Number) -> Tensor: '`self + weight * (end - self)`.'
    def lerp_(self, end: Tensor, weight: Tensor | _Number) -> Tensor: '`self + weight * (end - self)`.'
    def less(self, other: Tensor | _Number) -> Tensor: '`self < other`.'
    def less_(self, other: Tensor | _Number) -> Tensor: '`self < other`.'
    def less_equal(self, other: Tensor | _Number) -> Tensor: '`self <= other`.'
    def less_equal_(self, other: Tensor | _Number) -> Tensor: '`self <= other`.'
    def lgamma(self) -> Tensor: "The logarithm of the gamma function's magnitude."
    def lgamma_(self) -> Tensor: "The logarithm of the gamma function's magnitude."
    def log(self) -> Tensor: 'The natural logarithm.'
    def log10(self) -> Tensor: 'The logarithm to base 10.'
    def log10_(self) -> Tensor: 'The logarithm to base 10.'
    def log1p(self) -> Tensor: '`log(1 + self)`, accurate near zero.'
    def log1p_(self) -> Tensor: '`log(1 + self)`, accurate near zero.'
    def log2(self) -> Tensor: 'The logarithm to base 2.'
    def log2_(self) -> Tensor: 'The logarithm to base 2.'
    def log_(self) -> Tensor: 'The natural logarithm.'
    def log_normal_(self, mean: builtins.float=1, std: builtins.float=2, *, generator: Generator | None=None) -> Tensor: 'Fills with the exponentials of normal numbers.'
    def log_softmax(self, dim: builtins.int | builtins.str, dtype: _dtype | None=None) -> Tensor: 'The logarithm of `softmax`, without its underflow.'
    def logaddexp(self, other: Tensor) -> Tensor: '`log(exp(self) + exp(other))`, without overflow.'
    def logaddexp2(self, other: Tensor) -> Tensor: '`log2(exp2(self) + exp2(other))`, without overflow.'
    def logcumsumexp(self, dim: builtins.int | builtins.str) -> Tensor: 'The running `logsumexp` along `dim`.'
    def logdet(self) -> Tensor: "The determinant's logarithm, or NaN if it is negative."
    def logical_and(self, other: Tensor) -> Tensor: 'Whether both are other than zero.'
    def logical_and_(self, other: Tensor) -> Tensor: 'Whether both are other than zero.'
    def logical_not(self) -> Tensor: 'Whether an element is zero.'
    def logical_not_(self) -> Tensor: 'Whether an element is zero.'
    def logical_or(self, other: Tensor) -> Tensor: 'Whether either is other than zero.'
    def logical_or_(self, other: Tensor) -> Tensor: 'Whether either is other than zero.'
    def logical_xor(self, other: Tensor) -> Tensor: 'Whether just one is other than zero.'
    def logical_xor_(self, other: Tensor) -> Tensor: 'Whether just one is other than zero.'
    def logit(self, eps: builtins.float | None=None) -> Tensor: '`log(p / (1 - p))`, where p is `self` kept `eps` away from 0 and 1.'
    def logit_(self, eps: builtins.float | None=None) -> Tensor: '`log(p / (1 - p))`, where p is `self` kept `eps` away from 0 and 1.'
    def logsumexp(self, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str], keepdim: builtins.bool=False) -> Tensor: 'The logarithm of the sum of exponentials, without overflow.'
    def long(self, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor as int64: itself, if it is that already.'
    def lt(self, other: Tensor | _Number) -> Tensor: '`self < other`.'
    def lt_(self, other: Tensor | _Number) -> Tensor: '`self < other`.'
    def masked_fill(self, mask: Tensor, value: Tensor | _Number) -> Tensor: 'Puts `value` where `mask` is true.'
    def masked_fill_(self, mask: Tensor, value: Tensor | _Number) -> Tensor: 'Puts `value` where `mask` is true.'
    def masked_scatter(self, mask: Tensor, source: Tensor) -> Tensor: 'With the elements of `source`, in order, where `mask` is true.'
    def masked_scatter_(self, mask: Tensor, source: Tensor) -> Tensor: 'With the elements of `source`, in order, where `mask` is true.'
    def masked_select(self, mask: Tensor) -> Tensor: 'The elements where `mask` is true, as a vector.'
    def matmul(self, other: Tensor) -> Tensor: 'The matrix product, with vectors promoted and batches broadcast.'
    def matrix_exp(self) -> Tensor: 'The exponential of a matrix.'
    def matrix_power(self, n: builtins.int) -> Tensor: 'A matrix to a whole power.'
    @overload
    def max(self) -> Tensor: 'The largest element.'
    @overload
    def max(self, dim: builtins.int | builtins.str, keepdim: builtins.bool=False) -> _return_types.max: 'The largest elements along `dim`, and where each first occurs.'
    @overload
    def max(self, other: Tensor) -> Tensor: 'The same as `maximum`.'
    def maximum(self, other: Tensor | _Number) -> Tensor: 'The larger of each pair, or NaN if either is.'
    def mean(self, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None) -> Tensor: 'The mean over `dim`, or of everything.'
    @overload
    def median(self) -> Tensor: 'The median, the lower of two. It is NaN if any element is.'
    @overload
    def median(self, dim: builtins.int | builtins.str, keepdim: builtins.bool=False) -> _return_types.median: 'The medians along `dim`, and where they are.'
    @overload
    def min(self) -> Tensor: 'The smallest element.'
    @overload
    def min(self, dim: builtins.int | builtins.str, keepdim: builtins.bool=False) -> _return_types.min: 'The smallest elements along `dim`, and where each first occurs.'
    @overload
    def min(self, other: Tensor) -> Tensor: 'The same as `minimum`.'
    def minimum(self, other: Tensor | _Number) -> Tensor: 'The smaller of each pair, or NaN if either is.'
    def mm(self, mat2: Tensor) -> Tensor: 'The product of two matrices.'
    def mode(self, dim: builtins.int | builtins.str=-1, keepdim: builtins.bool=False) -> _return_types.mode: 'The smallest of the most frequent values along `dim`, and where it last occurs.'
    def moveaxis(self, source: builtins.int | builtins.str | Sequence[builtins.int | builtins.str], destination: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]) -> Tensor: 'Some dimensions moved to other places.'
    def movedim(self, source: builtins.int | builtins.str | Sequence[builtins.int | builtins.str], destination: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]) -> Tensor: 'Some dimensions moved to other places.'
    def msort(self) -> Tensor: 'The values sorted along the first dimension.'
    def mul(self, other: Tensor | _Number) -> Tensor: '`self * other`.'
    def mul_(self, other: Tensor | _Number) -> Tensor: '`self * other`.'
    def multinomial(self, num_samples: builtins.int, replacement: builtins.bool=False, *, generator: Generator | None=None) -> Tensor: 'Draws indices from each row of weights.'
    def multiply(self, other: Tensor | _Number) -> Tensor: '`self * other`.'
    def multiply_(self, other: Tensor | _Number) -> Tensor: '`self * other`.'
    def mv(self, vec: Tensor) -> Tensor: 'The product of a matrix and a vector.'
    def mvlgamma(self, p: builtins.int) -> Tensor: 'The logarithm of the multivariate gamma function of dimension `p`.'
    def mvlgamma_(self, p: builtins.int) -> Tensor: 'The logarithm of the multivariate gamma function of dimension `p`.'
    def nan_to_num(self, nan: builtins.float | None=None, posinf: builtins.float | None=None, neginf: builtins.float | None=None) -> Tensor: "Replaces NaN and the infinities, by default with 0 and the dtype's extremes."
    def nan_to_num_(self, nan: builtins.float | None=None, posinf: builtins.float | None=None, neginf: builtins.float | None=None) -> Tensor: "Replaces NaN and the infinities, by default with 0 and the dtype's extremes."
    def nanmean(self, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None) -> Tensor: 'The mean of the elements that are not NaN.'
    @overload
    def nanmedian(self) -> Tensor: 'The median of the elements that are not NaN.'
    @overload
    def nanmedian(self, dim: builtins.int | builtins.str, keepdim: builtins.bool=False) -> _return_types.nanmedian: 'The same along `dim`, and where they are.'
    def nanquantile(self, q: Tensor | _Number, dim: builtins.int | builtins.str | None=None, keepdim: builtins.bool=False, *, interpolation: builtins.str='linear') -> Tensor: 'The quantiles of the elements that are not NaN.'
    def nansum(self, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None) -> Tensor: 'The sum, with NaN counted as zero.'
    def narrow(self, dim: builtins.int | builtins.str, start: builtins.int, length: builtins.int) -> Tensor: '`length` indices of a dimension, from `start` on.'
    def ndimension(self) -> builtins.int: 'The number of dimensions.'
    def ne(self, other: Tensor | _Number) -> Tensor: '`self != other`.'
    def ne_(self, other: Tensor | _Number) -> Tensor: '`self != other`.'
    def neg(self) -> Tensor: '`-self`.'
    def neg_(self) -> Tensor: '`-self`.'
    def negative(self) -> Tensor: '`-self`.'
    def negative_(self) -> Tensor: '`-self`.'
    def nelement(self) -> builtins.int: 'The number of elements.'
    @overload
    def new_empty(self, size: Sequence[builtins.int], *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False) -> Tensor: 'A tensor of this dtype, whose elements are not set.'
    @overload
    def new_empty(self, *size: builtins.int, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False) -> Tensor: 'A tensor of this dtype, whose elements are not set.'
    def new_empty_strided(self, size: Sequence[builtins.int], stride: Sequence[builtins.int], *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False) -> Tensor: 'A tensor of this dtype with the given strides, whose elements are not set.'
    def new_full(self, size: Sequence[builtins.int], fill_value: Tensor | _Number, *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False) -> Tensor: 'A tensor of this dtype and of one value.'
    @overload
    def new_ones(self, size: Sequence[builtins.int], *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False) -> Tensor: 'Ones of this dtype.'
    @overload
    def new_ones(self, *size: builtins.int, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False) -> Tensor: 'Ones of this dtype.'
    @overload
    def new_zeros(self, size: Sequence[builtins.int], *, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False) -> Tensor: 'Zeros of this dtype.'
    @overload
    def new_zeros(self, *size: builtins.int, dtype: _dtype | None=None, device: _device | builtins.str | None=None, requires_grad: builtins.bool=False) -> Tensor: 'Zeros of this dtype.'
    def nextafter(self, other: Tensor) -> Tensor: 'The next floating number after `self` towards `other`.'
    def nextafter_(self, other: Tensor) -> Tensor: 'The next floating number after `self` towards `other`.'
    @overload
    def nonzero(self) -> Tensor: 'The indices of the elements that are not zero, as rows.'
    @overload
    def nonzero(self, *, as_tuple: builtins.bool) -> Any: 'With `as_tuple`, a tensor of indices for each dimension.'
    @overload
    def norm(self, p: Tensor | _Number | None=2, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None) -> Tensor: 'The p-norm of the elements, taken as a vector.'
    @overload
    def norm(self, p: builtins.str, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None) -> Tensor: "The Frobenius or the nuclear norm, for 'fro' or 'nuc'."
    def normal_(self, mean: builtins.float=0, std: builtins.float=1, *, generator: Generator | None=None) -> Tensor: 'Fills with normal numbers.'
    def not_equal(self, other: Tensor | _Number) -> Tensor: '`self != other`.'
    def not_equal_(self, other: Tensor | _Number) -> Tensor: '`self != other`.'
    def numel(self) -> builtins.int: 'The number of elements.'
    def numpy(self, *, force: builtins.bool=False) -> Any: 'The same memory as a NumPy array. With `force`, even if it requires grad.'
    def orgqr(self, input2: Tensor) -> Tensor: 'The same as `linalg.householder_product`.'
    def outer(self, vec2: Tensor) -> Tensor: 'The outer product of two vectors.'
    def owns_memory(self) -> builtins.bool: "False if the memory is another library's, and so cannot grow."
    @overload
    def permute(self, dims: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]) -> Tensor: 'The dimensions in another order.'
    @overload
    def permute(self, *dims: builtins.int | builtins.str) -> Tensor: 'The dimensions in another order.'
    def pinverse(self, rcond: builtins.float=1e-15) -> Tensor: 'The same as `linalg.pinv`.'
    def polygamma(self, n: builtins.int) -> Tensor: 'The derivative of order `n` of `digamma`.'
    def polygamma_(self, n: builtins.int) -> Tensor: 'The derivative of order `n` of `digamma`.'
    def positive(self) -> Tensor: 'The tensor itself.'
    def pow(self, exponent: Tensor | _Number) -> Tensor: '`self` to the power of `exponent`.'
    def pow_(self, exponent: Tensor | _Number) -> Tensor: '`self` to the power of `exponent`.'
    def prod(self, dim: builtins.int | builtins.str | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None) -> Tensor: 'The product over `dim`, or of everything.'
    def put(self, index: Tensor, source: Tensor, accumulate: builtins.bool=False) -> Tensor: 'With `source` written or added at the given places of the flattened tensor.'
    def put_(self, index: Tensor, source: Tensor, accumulate: builtins.bool=False) -> Tensor: 'With `source` written or added at the given places of the flattened tensor.'
    def quantile(self, q: Tensor | _Number, dim: builtins.int | builtins.str | None=None, keepdim: builtins.bool=False, *, interpolation: builtins.str='linear') -> Tensor: 'The quantiles `q`, each from 0 to 1.'
    def rad2deg(self) -> Tensor: 'Radians as degrees.'
    def rad2deg_(self) -> Tensor: 'Radians as degrees.'
    @overload
    def random_(self, *, generator: Generator | None=None) -> Tensor: 'Fills with uniform integers from 0 to the largest that the dtype holds exactly.'
    @overload
    def random_(self, to: builtins.int, *, generator: Generator | None=None) -> Tensor: 'Fills with uniform integers from [0, to).'
    @overload
    def random_(self, from_: builtins.int, to: builtins.int | None, *, generator: Generator | None=None) -> Tensor: 'Fills with uniform integers from [from_, to).'
    def ravel(self) -> Tensor: 'The elements as a contiguous vector.'
    def reciprocal(self) -> Tensor: '`1 / self`.'
    def reciprocal_(self) -> Tensor: '`1 / self`.'
    @overload
    def refine_names(self, names: Sequence[builtins.str | EllipsisType | None]) -> Tensor: 'With names for the dimensions that have none.'
    @overload
    def refine_names(self, *names: builtins.str | EllipsisType | None) -> Tensor: 'With names for the dimensions that have none.'
    def relu(self) -> Tensor: '`maximum(self, 0)`.'
    def relu_(self) -> Tensor: '`maximum(self, 0)`.'
    def remainder(self, other: Tensor | _Number) -> Tensor: 'The remainder of a division, with the sign of `other`.'
    def remainder_(self, other: Tensor | _Number) -> Tensor: 'The remainder of a division, with the sign of `other`.'
    @overload
    def rename(self, names: Sequence[builtins.str | EllipsisType | None] | None) -> Tensor: 'With other names for the dimensions, or with none.'
    @overload
    def rename(self, *names: builtins.str | EllipsisType | None) -> Tensor: 'With other names for the dimensions, or with none.'
    @overload
    def rename(self, /, **changes: builtins.str | None) -> Tensor: '`old=new` changes one name.'
    @overload
    def rename_(self, names: Sequence[builtins.str | EllipsisType | None] | None) -> Tensor: 'Gives the dimensions other names, or none.'
    @overload
    def rename_(self, *names: builtins.str | EllipsisType | None) -> Tensor: 'Gives the dimensions other names, or none.'
    @overload
    def rename_(self, /, **changes: builtins.str | None) -> Tensor: '`old=new` changes one name.'
    @overload
    def repeat(self, repeats: builtins.int | Sequence[builtins.int]) -> Tensor: 'Copies of the whole tensor along each dimension.'
    @overload
    def repeat(self, *repeats: builtins.int) -> Tensor: 'Copies of the whole tensor along each dimension.'
    @overload
    def repeat_interleave(self, repeats: Tensor, dim: builtins.int | builtins.str | None=None, *, output_size: builtins.int | None=None) -> Tensor: 'Each part along a dimension, as many times as `repeats` says for it.'
    @overload
    def repeat_interleave(self, repeats: builtins.int, dim: builtins.int | builtins.str | None=None, *, output_size: builtins.int | None=None) -> Tensor: 'Each part along a dimension, `repeats` times.'
    @overload
    def reshape(self, shape: Sequence[builtins.int]) -> Tensor: 'The elements in another shape: a view if the strides allow it, else a copy.'
    @overload
    def reshape(self, *shape: builtins.int) -> Tensor: 'The elements in another shape: a view if the strides allow it, else a copy.'
    def reshape_as(self, other: Tensor) -> Tensor: 'Reshaped to the shape of `other`.'
    @overload
    def resize_(self, size: Sequence[builtins.int], *, memory_format: _memory_format | None=None) -> Tensor: 'Gives the tensor another shape, and more memory if it needs it.'
    @overload
    def resize_(self, *size: builtins.int, memory_format: _memory_format | None=None) -> Tensor: 'Gives the tensor another shape, and more memory if it needs it.'
    def resize_as_(self, the_template: Tensor, *, memory_format: _memory_format | None=None) -> Tensor: 'Resizes the tensor to the shape of another.'
    def roll(self, shifts: builtins.int | Sequence[builtins.int], dims: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]=[]) -> Tensor: 'Shifted along dimensions, so that what leaves one end enters the other.'
    def rot90(self, k: builtins.int=1, dims: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]=[0, 1]) -> Tensor: 'Turned by `k` quarters in the plane of two dimensions.'
    def round(self, *, decimals: builtins.int=0) -> Tensor: 'Rounds to the nearest, and a tie to the even neighbour.'
    def round_(self, *, decimals: builtins.int=0) -> Tensor: 'Rounds to the nearest, and a tie to the even neighbour.'
    def rsqrt(self) -> Tensor: '`1 / sqrt(self)`.'
    def rsqrt_(self) -> Tensor: '`1 / sqrt(self)`.'
    @overload
    def scatter(self, dim: builtins.int | builtins.str, index: Tensor, src: Tensor) -> Tensor: 'With `src` written where `index` says along a dimension; the last write stays.'
    @overload
    def scatter(self, dim: builtins.int | builtins.str, index: Tensor, value: Tensor | _Number) -> Tensor: 'With `value` written where `index` says along a dimension.'
    @overload
    def scatter(self, dim: builtins.int | builtins.str, index: Tensor, src: Tensor, *, reduce: builtins.str) -> Tensor: 'With `src` added or multiplied in where `index` says along a dimension.'
    @overload
    def scatter(self, dim: builtins.int | builtins.str, index: Tensor, value: Tensor | _Number, *, reduce: builtins.str) -> Tensor: 'With `value` added or multiplied in where `index` says along a dimension.'
    @overload
    def scatter_(self, dim: builtins.int | builtins.str, index: Tensor, src: Tensor) -> Tensor: 'With `src` written where `index` says along a dimension; the last write stays.'
    @overload
    def scatter_(self, dim: builtins.int | builtins.str, index: Tensor, value: Tensor | _Number) -> Tensor: 'With `value` written where `index` says along a dimension.'
    @overload
    def scatter_(self, dim: builtins.int | builtins.str, index: Tensor, src: Tensor, *, reduce: builtins.str) -> Tensor: 'With `src` added or multiplied in where `index` says along a dimension.'
    @overload
    def scatter_(self, dim: builtins.int | builtins.str, index: Tensor, value: Tensor | _Number, *, reduce: builtins.str) -> Tensor: 'With `value` added or multiplied in where `index` says along a dimension.'
    def scatter_add(self, dim: builtins.int | builtins.str, index: Tensor, src: Tensor) -> Tensor: 'With `src` added where `index` says along a dimension.'
    def scatter_add_(self, dim: builtins.int | builtins.str, index: Tensor, src: Tensor) -> Tensor: 'With `src` added where `index` says along a dimension.'
    def scatter_reduce(self, dim: builtins.int | builtins.str, index: Tensor, src: Tensor, reduce: builtins.str, *, include_self: builtins.bool=True) -> Tensor: 'With `src` merged in where `index` says, by sum, prod, mean, amax or amin.'
    def scatter_reduce_(self, dim: builtins.int | builtins.str, index: Tensor, src: Tensor, reduce: builtins.str, *, include_self: builtins.bool=True) -> Tensor: 'With `src` merged in where `index` says, by sum, prod, mean, amax or amin.'
    def select(self, dim: builtins.int | builtins.str, index: builtins.int) -> Tensor: 'The part at one index of a dimension, without that dimension.'
    def select_scatter(self, src: Tensor, dim: builtins.int | builtins.str, index: builtins.int) -> Tensor: 'A copy with `src` in the place of `select(dim, index)`.'
    @overload
    def set_(self, source: Tensor | None=None) -> Tensor: 'Makes the tensor look at the elements of `source`, or at none.'
    @overload
    def set_(self, source: Tensor, storage_offset: builtins.int, size: Sequence[builtins.int], stride: Sequence[builtins.int] | None=None) -> Tensor: 'Makes the tensor look at the memory of `source` in this layout.'
    def sgn(self) -> Tensor: '`self / abs(self)`, and 0 at zero.'
    def sgn_(self) -> Tensor: '`self / abs(self)`, and 0 at zero.'
    def short(self, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor as int16: itself, if it is that already.'
    def sigmoid(self) -> Tensor: '`1 / (1 + exp(-self))`.'
    def sigmoid_(self) -> Tensor: '`1 / (1 + exp(-self))`.'
    def sign(self) -> Tensor: '-1, 0 or 1, and 0 for NaN.'
    def sign_(self) -> Tensor: '-1, 0 or 1, and 0 for NaN.'
    def signbit(self) -> Tensor: 'Whether the sign bit is set.'
    def sin(self) -> Tensor: 'The sine.'
    def sin_(self) -> Tensor: 'The sine.'
    def sinc(self) -> Tensor: '`sin(pi * self) / (pi * self)`, and 1 at zero.'
    def sinc_(self) -> Tensor: '`sin(pi * self) / (pi * self)`, and 1 at zero.'
    def sinh(self) -> Tensor: 'The hyperbolic sine.'
    def sinh_(self) -> Tensor: 'The hyperbolic sine.'
    @overload
    def size(self) -> Size: 'The shape.'
    @overload
    def size(self, dim: builtins.int | builtins.str) -> builtins.int: 'The size of one dimension.'
    def slice_scatter(self, src: Tensor, dim: builtins.int | builtins.str=0, start: builtins.int | None=None, end: builtins.int | None=None, step: builtins.int=1) -> Tensor: 'A copy with `src` in the place of a slice.'
    def slogdet(self) -> _return_types.slogdet: "The determinant's sign, and the logarithm of its magnitude."
    def softmax(self, dim: builtins.int | builtins.str, dtype: _dtype | None=None) -> Tensor: 'The exponentials, scaled to sum to one along `dim`.'
    def sort(self, dim: builtins.int | builtins.str=-1, descending: builtins.bool=False, *, stable: builtins.bool=False) -> _return_types.sort: 'Sorts along `dim`, always stably. NaN counts as the largest value.'
    def sparse_mask(self, mask: Tensor) -> Tensor: 'A sparse tensor of the elements at the places that the sparse `mask` stores.'
    @overload
    def split(self, split_size: builtins.int, dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: 'Pieces of one size, of which the last may be smaller.'
    @overload
    def split(self, split_size: builtins.int | Sequence[builtins.int], dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: 'Pieces of the given sizes.'
    def split_with_sizes(self, split_sizes: builtins.int | Sequence[builtins.int], dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: 'Pieces of the given sizes.'
    def sqrt(self) -> Tensor: 'The square root.'
    def sqrt_(self) -> Tensor: 'The square root.'
    def square(self) -> Tensor: '`self * self`.'
    def square_(self) -> Tensor: '`self * self`.'
    @overload
    def squeeze(self, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None) -> Tensor: 'Without the dimensions of size one, or those of them in `dim`.'
    @overload
    def squeeze(self, *dim: builtins.int | builtins.str) -> Tensor: 'Without the dimensions of size one, or those of them in `dim`.'
    @overload
    def squeeze_(self, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None) -> Tensor: 'Without the dimensions of size one, or those of them in `dim`.'
    @overload
    def squeeze_(self, *dim: builtins.int | builtins.str) -> Tensor: 'Without the dimensions of size one, or those of them in `dim`.'
    def std(self, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, unbiased: builtins.bool | None=None, keepdim: builtins.bool=False, *, correction: Tensor | _Number | None=None) -> Tensor: 'The square root of `var`.'
    def stft(self, n_fft: builtins.int, hop_length: builtins.int | None=None, win_length: builtins.int | None=None, window: Tensor | None=None, center: builtins.bool=True, pad_mode: builtins.str='reflect', normalized: builtins.bool=False, onesided: builtins.bool | None=None, return_complex: builtins.bool | None=None, align_to_window: builtins.bool | None=None) -> Tensor: "The spectra of a signal's overlapping frames, as [..., frequencies, frames]."
    def storage_offset(self) -> builtins.int: 'How many elements into its memory the tensor starts.'
    @overload
    def stride(self) -> builtins.tuple[builtins.int, ...]: 'The strides, in elements.'
    @overload
    def stride(self, dim: builtins.int | builtins.str) -> builtins.int: 'The stride of one dimension.'
    def sub(self, other: Tensor | _Number, *, alpha: Tensor | _Number=1) -> Tensor: '`self - alpha * other`.'
    def sub_(self, other: Tensor | _Number, *, alpha: Tensor | _Number=1) -> Tensor: '`self - alpha * other`.'
    def subtract(self, other: Tensor | _Number, *, alpha: Tensor | _Number=1) -> Tensor: '`self - alpha * other`.'
    def subtract_(self, other: Tensor | _Number, *, alpha: Tensor | _Number=1) -> Tensor: '`self - alpha * other`.'
    def sum(self, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, keepdim: builtins.bool=False, *, dtype: _dtype | None=None) -> Tensor: 'The sum over `dim`, or of everything.'
    @overload
    def sum_to_size(self, size: Sequence[builtins.int]) -> Tensor: 'Summed down to a shape that broadcasts to its own.'
    @overload
    def sum_to_size(self, *size: builtins.int) -> Tensor: 'Summed down to a shape that broadcasts to its own.'
    def svd(self, some: builtins.bool=True, compute_uv: builtins.bool=True) -> _return_types.svd: 'The singular value decomposition: self is `U @ diag(S) @ V.mH`.'
    def swapaxes(self, axis0: builtins.int | builtins.str, axis1: builtins.int | builtins.str) -> Tensor: 'Two dimensions swapped.'
    def swapaxes_(self, axis0: builtins.int | builtins.str, axis1: builtins.int | builtins.str) -> Tensor: 'Two dimensions swapped.'
    def swapdims(self, dim0: builtins.int | builtins.str, dim1: builtins.int | builtins.str) -> Tensor: 'Two dimensions swapped.'
    def swapdims_(self, dim0: builtins.int | builtins.str, dim1: builtins.int | builtins.str) -> Tensor: 'Two dimensions swapped.'
    def t(self) -> Tensor: 'The transpose of a matrix.'
    def t_(self) -> Tensor: 'The transpose of a matrix.'
    def take(self, index: Tensor) -> Tensor: 'The elements at the given places of the flattened tensor.'
    def take_along_dim(self, indices: Tensor, dim: builtins.int | builtins.str | None=None) -> Tensor: 'The elements that `indices` picks along a dimension, with broadcasting.'
    def tan(self) -> Tensor: 'The tangent.'
    def tan_(self) -> Tensor: 'The tangent.'
    def tanh(self) -> Tensor: 'The hyperbolic tangent.'
    def tanh_(self) -> Tensor: 'The hyperbolic tangent.'
    @overload
    def tensor_split(self, tensor_indices_or_sections: Tensor, dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: 'Pieces, by a tensor that holds their number or the places to cut.'
    @overload
    def tensor_split(self, sections: builtins.int, dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: '`sections` pieces whose sizes differ by one at most.'
    @overload
    def tensor_split(self, indices: builtins.int | Sequence[builtins.int], dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: 'The pieces between the given indices.'
    @overload
    def tile(self, dims: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]) -> Tensor: 'Copies of the whole tensor along the last dimensions.'
    @overload
    def tile(self, *dims: builtins.int | builtins.str) -> Tensor: 'Copies of the whole tensor along the last dimensions.'
    @overload
    def to(self, dtype: _dtype, non_blocking: builtins.bool=False, copy: builtins.bool=False, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor with this dtype: itself, if nothing has to change.'
    @overload
    def to(self, other: Tensor, non_blocking: builtins.bool=False, copy: builtins.bool=False, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor with the dtype and device of `other`.'
    @overload
    def to(self, device: _device | builtins.str | None=None, dtype: _dtype | None=None, non_blocking: builtins.bool=False, copy: builtins.bool=False, *, memory_format: _memory_format | None=None) -> Tensor: 'The tensor on this device and with this dtype.'
    def to_dense(self) -> Tensor: 'A dense tensor of the same elements: itself, if it is.'
    def to_mkldnn(self, dtype: _dtype | None=None) -> Tensor: 'The tensor laid out for convolutions: a batch of images or volumes gets channels last.'
    def to_sparse(self, sparse_dim: builtins.int | builtins.str | None=None) -> Tensor: 'A sparse tensor of the elements that are not zero.'
    def tolist(self) -> Any: 'The elements, as nested lists of Python numbers.'
    def topk(self, k: builtins.int, dim: builtins.int | builtins.str=-1, largest: builtins.bool=True, sorted: builtins.bool=True) -> _return_types.topk: 'The `k` largest or smallest elements along `dim`, in order.'
    def trace(self) -> Tensor: "The sum of a matrix's diagonal."
    def transpose(self, dim0: builtins.int | builtins.str, dim1: builtins.int | builtins.str) -> Tensor: 'Two dimensions swapped.'
    def transpose_(self, dim0: builtins.int | builtins.str, dim1: builtins.int | builtins.str) -> Tensor: 'Two dimensions swapped.'
    def tril(self, diagonal: builtins.int=0) -> Tensor: 'With zeros above a diagonal.'
    def tril_(self, diagonal: builtins.int=0) -> Tensor: 'With zeros above a diagonal.'
    def triu(self, diagonal: builtins.int=0) -> Tensor: 'With zeros below a diagonal.'
    def triu_(self, diagonal: builtins.int=0) -> Tensor: 'With zeros below a diagonal.'
    def true_divide(self, other: Tensor | _Number) -> Tensor: '`self / other`, never rounded to an integer.'
    def true_divide_(self, other: Tensor | _Number) -> Tensor: '`self / other`, never rounded to an integer.'
    def trunc(self) -> Tensor: 'Rounds towards zero.'
    def trunc_(self) -> Tensor: 'Rounds towards zero.'
    def type_as(self, other: Tensor) -> Tensor: 'The tensor with the dtype of `other`.'
    def unbind(self, dim: builtins.int | builtins.str=0) -> builtins.tuple[Tensor, ...]: 'The parts at each index of a dimension.'
    @overload
    def unflatten(self, dim: builtins.int | builtins.str, sizes: builtins.int | Sequence[builtins.int], names: Sequence[builtins.str | EllipsisType | None] | None=None) -> Tensor: 'One dimension split into several.'
    @overload
    def unflatten(self, dim: builtins.int | builtins.str, sizes: Sequence[builtins.tuple[builtins.str, builtins.int]]) -> Tensor: '`sizes` may be pairs of a name and a size.'
    def unfold(self, dimension: builtins.int | builtins.str, size: builtins.int, step: builtins.int) -> Tensor: 'Windows along a dimension, with their elements in a new last one.'
    def uniform_(self, from_: builtins.float=0, to: builtins.float=1, *, generator: Generator | None=None) -> Tensor: 'Fills with uniform numbers from [from_, to).'
    def unique(self, sorted: builtins.bool=True, return_inverse: builtins.bool=False, return_counts: builtins.bool=False, dim: builtins.int | builtins.str | None=None) -> Any: 'The distinct elements or slices in order, then the inverse indices and the counts if asked.'
    def unique_consecutive(self, return_inverse: builtins.bool=False, return_counts: builtins.bool=False, dim: builtins.int | builtins.str | None=None) -> Any: 'Like `unique`, but it merges only equal neighbours.'
    def unsqueeze(self, dim: builtins.int | builtins.str) -> Tensor: 'With a new dimension of size one.'
    def unsqueeze_(self, dim: builtins.int | builtins.str) -> Tensor: 'With a new dimension of size one.'
    def values(self) -> Tensor: 'The stored values of a coalesced sparse tensor.'
    def var(self, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str] | None=None, unbiased: builtins.bool | None=None, keepdim: builtins.bool=False, *, correction: Tensor | _Number | None=None) -> Tensor: 'The variance, with a divisor of the count less `correction`, which is 1 by default.'
    def vdot(self, other: Tensor) -> Tensor: 'The inner product of two vectors, the first conjugated.'
    @overload
    def view(self, size: Sequence[builtins.int]) -> Tensor: 'The same memory in another shape; one size may be -1.'
    @overload
    def view(self, *size: builtins.int) -> Tensor: 'The same memory in another shape; one size may be -1.'
    @overload
    def view(self, dtype: _dtype) -> Tensor: 'The same bytes as another dtype.'
    def view_as(self, other: Tensor) -> Tensor: 'The same memory in the shape of `other`.'
    @overload
    def vsplit(self, sections: builtins.int) -> builtins.tuple[Tensor, ...]: 'Equal groups of rows.'
    @overload
    def vsplit(self, indices: builtins.int | Sequence[builtins.int]) -> builtins.tuple[Tensor, ...]: 'The groups of rows between the given indices.'
    @overload
    def vsplit(self, *indices: builtins.int) -> builtins.tuple[Tensor, ...]: 'The groups of rows between the given indices.'
    def where(self, condition: Tensor | _Number, other: Tensor | _Number) -> Tensor: '`self` where `condition` holds, and `other` elsewhere.'
    def xlogy(self, other: Tensor | _Number) -> Tensor: '`self * log(other)`, and 0 where `self` is 0.'
    def xlogy_(self, other: Tensor | _Number) -> Tensor: '`self * log(other)`, and 0 where `self` is 0.'
    def zero_(self) -> Tensor: 'Sets every element to zero.'
