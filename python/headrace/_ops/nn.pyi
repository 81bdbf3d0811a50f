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

__all__ = ['adaptive_avg_pool1d', 'adaptive_avg_pool2d', 'adaptive_avg_pool3d', 'adaptive_max_pool1d', 'adaptive_max_pool1d_with_indices', 'adaptive_max_pool2d', 'adaptive_max_pool2d_with_indices', 'adaptive_max_pool3d', 'adaptive_max_pool3d_with_indices', 'alpha_dropout', 'avg_pool1d', 'avg_pool2d', 'avg_pool3d', 'batch_norm', 'bilinear', 'binary_cross_entropy', 'binary_cross_entropy_with_logits', 'celu', 'channel_shuffle', 'conv1d', 'conv2d', 'conv3d', 'conv_transpose1d', 'conv_transpose2d', 'conv_transpose3d', 'cosine_embedding_loss', 'cosine_similarity', 'cross_entropy', 'ctc_loss', 'dropout', 'dropout1d', 'dropout2d', 'dropout3d', 'elu', 'elu_', 'embedding', 'embedding_bag', 'feature_alpha_dropout', 'fold', 'gaussian_nll_loss', 'gelu', 'glu', 'group_norm', 'gumbel_softmax', 'hardshrink', 'hardsigmoid', 'hardswish', 'hardtanh', 'hardtanh_', 'hinge_embedding_loss', 'huber_loss', 'instance_norm', 'interpolate', 'kl_div', 'l1_loss', 'layer_norm', 'leaky_relu', 'leaky_relu_', 'linear', 'local_response_norm', 'log_softmax', 'logsigmoid', 'lp_pool1d', 'lp_pool2d', 'lp_pool3d', 'margin_ranking_loss', 'max_pool1d', 'max_pool1d_with_indices', 'max_pool2d', 'max_pool2d_with_indices', 'max_pool3d', 'max_pool3d_with_indices', 'max_unpool1d', 'max_unpool2d', 'max_unpool3d', 'mish', 'mse_loss', 'multi_margin_loss', 'multilabel_margin_loss', 'multilabel_soft_margin_loss', 'nll_loss', 'normalize', 'one_hot', 'pad', 'pairwise_distance', 'pixel_shuffle', 'pixel_unshuffle', 'poisson_nll_loss', 'prelu', 'relu', 'relu6', 'relu_', 'rms_norm', 'rrelu', 'rrelu_', 'scaled_dot_product_attention', 'selu', 'sigmoid', 'silu', 'smooth_l1_loss', 'soft_margin_loss', 'softmax', 'softmin', 'softplus', 'softshrink', 'softsign', 'tanh', 'tanhshrink', 'threshold', 'threshold_', 'triplet_margin_loss', 'unfold']

@overload
def adaptive_avg_pool1d(input: Tensor, output_size: builtins.int | Sequence[builtins.int], *, out: Tensor | None=None) -> Tensor: 'The means of even windows of signals.'
@overload
def adaptive_avg_pool1d(input: Tensor, output_size: Sequence[builtins.int | None]) -> Tensor: "A size of None is the input's."
@overload
def adaptive_avg_pool2d(input: Tensor, output_size: builtins.int | Sequence[builtins.int], *, out: Tensor | None=None) -> Tensor: 'The means of even windows of images.'
@overload
def adaptive_avg_pool2d(input: Tensor, output_size: Sequence[builtins.int | None]) -> Tensor: "A size of None is the input's."
@overload
def adaptive_avg_pool3d(input: Tensor, output_size: builtins.int | Sequence[builtins.int], *, out: Tensor | None=None) -> Tensor: 'The means of even windows of volumes.'
@overload
def adaptive_avg_pool3d(input: Tensor, output_size: Sequence[builtins.int | None]) -> Tensor: "A size of None is the input's."
@overload
def adaptive_max_pool1d(input: Tensor, output_size: builtins.int | Sequence[builtins.int], *, out: Tensor | None=None) -> Tensor: 'The maxima of even windows of signals.'
@overload
def adaptive_max_pool1d(input: Tensor, output_size: builtins.int | Sequence[builtins.int | None], return_indices: builtins.bool=False) -> Any: "A size of None is the input's. With `return_indices`, also each maximum's place."
def adaptive_max_pool1d_with_indices(input: Tensor, output_size: builtins.int | Sequence[builtins.int], *, out: Sequence[Tensor] | None=None) -> _return_types.nn_adaptive_max_pool1d_with_indices: '`adaptive_max_pool1d`, and the place of each maximum in its channel.'
@overload
def adaptive_max_pool2d(input: Tensor, output_size: builtins.int | Sequence[builtins.int], *, out: Tensor | None=None) -> Tensor: 'The maxima of even windows of images.'
@overload
def adaptive_max_pool2d(input: Tensor, output_size: builtins.int | Sequence[builtins.int | None], return_indices: builtins.bool=False) -> Any: "A size of None is the input's. With `return_indices`, also each maximum's place."
def adaptive_max_pool2d_with_indices(input: Tensor, output_size: builtins.int | Sequence[builtins.int], *, out: Sequence[Tensor] | None=None) -> _return_types.nn_adaptive_max_pool2d_with_indices: '`adaptive_max_pool2d`, and the place of each maximum in its channel.'
@overload
def adaptive_max_pool3d(input: Tensor, output_size: builtins.int | Sequence[builtins.int], *, out: Tensor | None=None) -> Tensor: 'The maxima of even windows of volumes.'
@overload
def adaptive_max_pool3d(input: Tensor, output_size: builtins.int | Sequence[builtins.int | None], return_indices: builtins.bool=False) -> Any: "A size of None is the input's. With `return_indices`, also each maximum's place."
def adaptive_max_pool3d_with_indices(input: Tensor, output_size: builtins.int | Sequence[builtins.int], *, out: Sequence[Tensor] | None=None) -> _return_types.nn_adaptive_max_pool3d_with_indices: '`adaptive_max_pool3d`, and the place of each maximum in its channel.'
def alpha_dropout(input: Tensor, p: builtins.float=0.5, training: builtins.bool=False, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: "Dropout that keeps the mean and the variance of `selu`'s results."
def avg_pool1d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, ceil_mode: builtins.bool=False, count_include_pad: builtins.bool=True, divisor_override: builtins.int | None=None, *, out: Tensor | None=None) -> Tensor: 'The mean of each window of signals.'
def avg_pool2d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, ceil_mode: builtins.bool=False, count_include_pad: builtins.bool=True, divisor_override: builtins.int | None=None, *, out: Tensor | None=None) -> Tensor: 'The mean of each window of images.'
def avg_pool3d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, ceil_mode: builtins.bool=False, count_include_pad: builtins.bool=True, divisor_override: builtins.int | None=None, *, out: Tensor | None=None) -> Tensor: 'The mean of each window of volumes.'
def batch_norm(input: Tensor, running_mean: Tensor | None, running_var: Tensor | None, weight: Tensor | None=None, bias: Tensor | None=None, training: builtins.bool=False, momentum: builtins.float=0.1, eps: builtins.float=1e-05, *, out: Tensor | None=None) -> Tensor: "Normalises each channel: by the running statistics, or in training by the batch's, which update those."
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None=None, *, out: Tensor | None=None) -> Tensor: '`input1 @ weight[k] @ input2 + bias[k]` for each output k.'
def binary_cross_entropy(input: Tensor, target: Tensor, weight: Tensor | None=None, *, reduction: builtins.str='mean', out: Tensor | None=None) -> Tensor: 'The binary cross entropy of probabilities.'
def binary_cross_entropy_with_logits(input: Tensor, target: Tensor, weight: Tensor | None=None, *, reduction: builtins.str='mean', pos_weight: Tensor | None=None, out: Tensor | None=None) -> Tensor: 'The binary cross entropy of logits.'
def celu(input: Tensor, alpha: builtins.float=1.0, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`input` where it is positive, and `alpha * expm1(input / alpha)` elsewhere.'
def channel_shuffle(input: Tensor, groups: builtins.int, *, out: Tensor | None=None) -> Tensor: 'Takes the channels from each group in turn.'
@overload
def conv1d(input: Tensor, weight: Tensor, bias: Tensor | None=None, stride: builtins.int | Sequence[builtins.int]=1, padding: builtins.int | Sequence[builtins.int]=0, dilation: builtins.int | Sequence[builtins.int]=1, groups: builtins.int=1, *, out: Tensor | None=None) -> Tensor: 'The cross-correlation of signals with filters.'
@overload
def conv1d(input: Tensor, weight: Tensor, bias: Tensor | None=None, stride: builtins.int | Sequence[builtins.int]=1, padding: builtins.str | None=..., dilation: builtins.int | Sequence[builtins.int]=1, groups: builtins.int=1, *, out: Tensor | None=None) -> Tensor: "`padding` may be 'same' or 'valid'."
@overload
def conv2d(input: Tensor, weight: Tensor, bias: Tensor | None=None, stride: builtins.int | Sequence[builtins.int]=1, padding: builtins.int | Sequence[builtins.int]=0, dilation: builtins.int | Sequence[builtins.int]=1, groups: builtins.int=1, *, out: Tensor | None=None) -> Tensor: 'The cross-correlation of images with filters.'
@overload
def conv2d(input: Tensor, weight: Tensor, bias: Tensor | None=None, stride: builtins.int | Sequence[builtins.int]=1, padding: builtins.str | None=..., dilation: builtins.int | Sequence[builtins.int]=1, groups: builtins.int=1, *, out: Tensor | None=None) -> Tensor: "`padding` may be 'same' or 'valid'."
@overload
def conv3d(input: Tensor, weight: Tensor, bias: Tensor | None=None, stride: builtins.int | Sequence[builtins.int]=1, padding: builtins.int | Sequence[builtins.int]=0, dilation: builtins.int | Sequence[builtins.int]=1, groups: builtins.int=1, *, out: Tensor | None=None) -> Tensor: 'The cross-correlation of volumes with filters.'
@overload
def conv3d(input: Tensor, weight: Tensor, bias: Tensor | None=None, stride: builtins.int | Sequence[builtins.int]=1, padding: builtins.str | None=..., dilation: builtins.int | Sequence[builtins.int]=1, groups: builtins.int=1, *, out: Tensor | None=None) -> Tensor: "`padding` may be 'same' or 'valid'."
def conv_transpose1d(input: Tensor, weight: Tensor, bias: Tensor | None=None, stride: builtins.int | Sequence[builtins.int]=1, padding: builtins.int | Sequence[builtins.int]=0, output_padding: builtins.int | Sequence[builtins.int]=0, groups: builtins.int=1, dilation: builtins.int | Sequence[builtins.int]=1, *, out: Tensor | None=None) -> Tensor: 'The transpose of `conv1d`.'
def conv_transpose2d(input: Tensor, weight: Tensor, bias: Tensor | None=None, stride: builtins.int | Sequence[builtins.int]=1, padding: builtins.int | Sequence[builtins.int]=0, output_padding: builtins.int | Sequence[builtins.int]=0, groups: builtins.int=1, dilation: builtins.int | Sequence[builtins.int]=1, *, out: Tensor | None=None) -> Tensor: 'The transpose of `conv2d`.'
def conv_transpose3d(input: Tensor, weight: Tensor, bias: Tensor | None=None, stride: builtins.int | Sequence[builtins.int]=1, padding: builtins.int | Sequence[builtins.int]=0, output_padding: builtins.int | Sequence[builtins.int]=0, groups: builtins.int=1, dilation: builtins.int | Sequence[builtins.int]=1, *, out: Tensor | None=None) -> Tensor: 'The transpose of `conv3d`.'
def cosine_embedding_loss(input1: Tensor, input2: Tensor, target: Tensor, margin: builtins.float=0.0, *, reduction: builtins.str='mean', out: Tensor | None=None) -> Tensor: 'Draws pairs together where the target is 1, and apart where it is -1.'
def cosine_similarity(x1: Tensor, x2: Tensor, dim: builtins.int | builtins.str=1, eps: builtins.float=1e-08, *, out: Tensor | None=None) -> Tensor: 'The cosine of the angle between vectors along `dim`.'
def cross_entropy(input: Tensor, target: Tensor, weight: Tensor | None=None, *, ignore_index: builtins.int=-100, reduction: builtins.str='mean', label_smoothing: builtins.float=0.0, out: Tensor | None=None) -> Tensor: 'The cross entropy of logits with classes, or with probabilities.'
@overload
def ctc_loss(log_probs: Tensor, targets: Tensor, input_lengths: Tensor, target_lengths: Tensor, blank: builtins.int=0, reduction: builtins.str='mean', zero_infinity: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The negative log-likelihood of a labelling, over all of its alignments.'
@overload
def ctc_loss(log_probs: Tensor, targets: Tensor, input_lengths: Tensor | builtins.int | Sequence[builtins.int], target_lengths: Tensor | builtins.int | Sequence[builtins.int], blank: builtins.int=0, reduction: builtins.str='mean', zero_infinity: builtins.bool=False) -> Tensor: 'The lengths may be lists.'
def dropout(input: Tensor, p: builtins.float=0.5, training: builtins.bool=True, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'Zeroes each element with probability `p`, and scales the rest by `1 / (1 - p)`.'
def dropout1d(input: Tensor, p: builtins.float=0.5, training: builtins.bool=True, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`dropout` of whole channels of sequences.'
def dropout2d(input: Tensor, p: builtins.float=0.5, training: builtins.bool=True, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`dropout` of whole channels of a batch of images.'
def dropout3d(input: Tensor, p: builtins.float=0.5, training: builtins.bool=True, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`dropout` of whole channels of volumes.'
def elu(input: Tensor, alpha: builtins.float=1.0, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`input` where it is positive, and `alpha * expm1(input)` elsewhere.'
def elu_(input: Tensor, alpha: builtins.float=1.0) -> Tensor: '`self` where it is positive, and `alpha * expm1(self)` elsewhere.'
def embedding(input: Tensor, weight: Tensor, padding_idx: builtins.int | None=None, max_norm: builtins.float | None=None, norm_type: builtins.float=2.0, scale_grad_by_freq: builtins.bool=False, sparse: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The rows of `weight` at the indices in `input`.'
def embedding_bag(input: Tensor, weight: Tensor, offsets: Tensor | None=None, max_norm: builtins.float | None=None, norm_type: builtins.float=2.0, scale_grad_by_freq: builtins.bool=False, mode: builtins.str='mean', sparse: builtins.bool=False, per_sample_weights: Tensor | None=None, include_last_offset: builtins.bool=False, padding_idx: builtins.int | None=None, *, out: Tensor | None=None) -> Tensor: 'The sum, mean or maximum of the rows of `weight` for each bag of indices.'
def feature_alpha_dropout(input: Tensor, p: builtins.float=0.5, training: builtins.bool=False, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`alpha_dropout` of whole channels of a batch.'
def fold(input: Tensor, output_size: builtins.int | Sequence[builtins.int], kernel_size: builtins.int | Sequence[builtins.int], dilation: builtins.int | Sequence[builtins.int]=1, padding: builtins.int | Sequence[builtins.int]=0, stride: builtins.int | Sequence[builtins.int]=1, *, out: Tensor | None=None) -> Tensor: 'The image that is the sum of the windows in the columns.'
@overload
def gaussian_nll_loss(input: Tensor, target: Tensor, var: Tensor, full: builtins.bool=False, eps: builtins.float=1e-06, reduction: builtins.str='mean', *, out: Tensor | None=None) -> Tensor: 'The negative log-likelihood of normal numbers.'
@overload
def gaussian_nll_loss(input: Tensor, target: Tensor, var: Tensor | builtins.float, full: builtins.bool=False, eps: builtins.float=1e-06, reduction: builtins.str='mean') -> Tensor: '`var` may be one number.'
def gelu(input: Tensor, approximate: builtins.str='none', *, out: Tensor | None=None) -> Tensor: "`input` times the standard normal distribution's share below it."
def glu(input: Tensor, dim: builtins.int | builtins.str=-1, *, out: Tensor | None=None) -> Tensor: 'The first half of a dimension times the sigmoid of its second half.'
def group_norm(input: Tensor, num_groups: builtins.int, weight: Tensor | None=None, bias: Tensor | None=None, eps: builtins.float=1e-05, *, out: Tensor | None=None) -> Tensor: 'Normalises each group of channels of each sample.'
def gumbel_softmax(logits: Tensor, tau: builtins.float=1.0, hard: builtins.bool=False, *, dim: builtins.int | builtins.str=-1, out: Tensor | None=None) -> Tensor: 'A differentiable draw of a class, which is one-hot if it is `hard`.'
def hardshrink(input: Tensor, lambd: builtins.float=0.5, *, out: Tensor | None=None) -> Tensor: '`input`, but 0 within `lambd` of 0.'
def hardsigmoid(input: Tensor, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`relu6(input + 3) / 6`.'
def hardswish(input: Tensor, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`input * hardsigmoid(input)`.'
def hardtanh(input: Tensor, min_val: builtins.float=-1.0, max_val: builtins.float=1.0, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`input`, kept from `min_val` to `max_val`.'
def hardtanh_(input: Tensor, min_val: builtins.float=-1.0, max_val: builtins.float=1.0) -> Tensor: '`self`, kept from `min_val` to `max_val`.'
def hinge_embedding_loss(input: Tensor, target: Tensor, margin: builtins.float=1.0, *, reduction: builtins.str='mean', out: Tensor | None=None) -> Tensor: 'A distance where the target is 1, and its lack to `margin` where it is -1.'
def huber_loss(input: Tensor, target: Tensor, reduction: builtins.str='mean', delta: builtins.float=1.0, weight: Tensor | None=None, *, out: Tensor | None=None) -> Tensor: 'Half the squared difference within `delta`, and a straight line beyond.'
def instance_norm(input: Tensor, running_mean: Tensor | None=None, running_var: Tensor | None=None, weight: Tensor | None=None, bias: Tensor | None=None, use_input_stats: builtins.bool=True, momentum: builtins.float=0.1, eps: builtins.float=1e-05, *, out: Tensor | None=None) -> Tensor: 'Normalises each channel of each sample.'
@overload
def interpolate(input: Tensor, size: builtins.int | Sequence[builtins.int] | None=None, scale_factor: builtins.float | None=None, mode: builtins.str='nearest', align_corners: builtins.bool | None=None, recompute_scale_factor: builtins.bool | None=None, antialias: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'Resized in the dimensions after the batch and the channels.'
@overload
def interpolate(input: Tensor, size: builtins.int | Sequence[builtins.int] | None=None, scale_factor: builtins.float | Sequence[builtins.float] | None=None, mode: builtins.str='nearest', align_corners: builtins.bool | None=None, recompute_scale_factor: builtins.bool | None=None, antialias: builtins.bool=False) -> Tensor: '`scale_factor` may differ between dimensions.'
def kl_div(input: Tensor, target: Tensor, *, reduction: builtins.str='mean', log_target: builtins.bool=False, out: Tensor | None=None) -> Tensor: 'The Kullback-Leibler divergence of the target from log-probabilities.'
def l1_loss(input: Tensor, target: Tensor, *, reduction: builtins.str='mean', weight: Tensor | None=None, out: Tensor | None=None) -> Tensor: 'The absolute difference.'
def layer_norm(input: Tensor, normalized_shape: builtins.int | Sequence[builtins.int], weight: Tensor | None=None, bias: Tensor | None=None, eps: builtins.float=1e-05, *, out: Tensor | None=None) -> Tensor: 'Normalises over the last dimensions, whose sizes are `normalized_shape`.'
def leaky_relu(input: Tensor, negative_slope: builtins.float=0.01, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`input`, times `negative_slope` where it is negative.'
def leaky_relu_(input: Tensor, negative_slope: builtins.float=0.01) -> Tensor: '`self`, times `negative_slope` where it is negative.'
def linear(input: Tensor, weight: Tensor, bias: Tensor | None=None, *, out: Tensor | None=None) -> Tensor: '`input @ weight.T + bias`.'
def local_response_norm(input: Tensor, size: builtins.int, alpha: builtins.float=0.0001, beta: builtins.float=0.75, k: builtins.float=1.0, *, out: Tensor | None=None) -> Tensor: 'Divides by a power of the mean square of `size` neighbouring channels.'
def log_softmax(input: Tensor, dim: builtins.int | builtins.str | None=None, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: 'The logarithm of `softmax`, without its underflow.'
def logsigmoid(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`log(sigmoid(input))`, without underflow.'
def lp_pool1d(input: Tensor, norm_type: builtins.float, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, ceil_mode: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The norm of each window of signals.'
def lp_pool2d(input: Tensor, norm_type: builtins.float, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, ceil_mode: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The norm of each window of images.'
def lp_pool3d(input: Tensor, norm_type: builtins.float, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, ceil_mode: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The norm of each window of volumes.'
def margin_ranking_loss(input1: Tensor, input2: Tensor, target: Tensor, margin: builtins.float=0.0, *, reduction: builtins.str='mean', out: Tensor | None=None) -> Tensor: 'The hinge loss of the order of two scores.'
@overload
def max_pool1d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, dilation: builtins.int | Sequence[builtins.int]=1, ceil_mode: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The largest of each window of signals.'
@overload
def max_pool1d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, dilation: builtins.int | Sequence[builtins.int]=1, ceil_mode: builtins.bool=False, return_indices: builtins.bool=False) -> Any: 'With `return_indices`, also the place of each maximum in its channel.'
def max_pool1d_with_indices(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, dilation: builtins.int | Sequence[builtins.int]=1, ceil_mode: builtins.bool=False, *, out: Sequence[Tensor] | None=None) -> _return_types.nn_max_pool1d_with_indices: '`max_pool1d`, and the place of each maximum in its channel.'
@overload
def max_pool2d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, dilation: builtins.int | Sequence[builtins.int]=1, ceil_mode: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The largest of each window of images.'
@overload
def max_pool2d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, dilation: builtins.int | Sequence[builtins.int]=1, ceil_mode: builtins.bool=False, return_indices: builtins.bool=False) -> Any: 'With `return_indices`, also the place of each maximum in its channel.'
def max_pool2d_with_indices(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, dilation: builtins.int | Sequence[builtins.int]=1, ceil_mode: builtins.bool=False, *, out: Sequence[Tensor] | None=None) -> _return_types.nn_max_pool2d_with_indices: '`max_pool2d`, and the place of each maximum in its channel.'
@overload
def max_pool3d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, dilation: builtins.int | Sequence[builtins.int]=1, ceil_mode: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The largest of each window of volumes.'
@overload
def max_pool3d(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, dilation: builtins.int | Sequence[builtins.int]=1, ceil_mode: builtins.bool=False, return_indices: builtins.bool=False) -> Any: 'With `return_indices`, also the place of each maximum in its channel.'
def max_pool3d_with_indices(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, dilation: builtins.int | Sequence[builtins.int]=1, ceil_mode: builtins.bool=False, *, out: Sequence[Tensor] | None=None) -> _return_types.nn_max_pool3d_with_indices: '`max_pool3d`, and the place of each maximum in its channel.'
def max_unpool1d(input: Tensor, indices: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, output_size: builtins.int | Sequence[builtins.int] | None=None, *, out: Tensor | None=None) -> Tensor: 'The maxima of signals at their places, among zeros.'
def max_unpool2d(input: Tensor, indices: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, output_size: builtins.int | Sequence[builtins.int] | None=None, *, out: Tensor | None=None) -> Tensor: 'The maxima of images at their places, among zeros.'
def max_unpool3d(input: Tensor, indices: Tensor, kernel_size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int] | None=None, padding: builtins.int | Sequence[builtins.int]=0, output_size: builtins.int | Sequence[builtins.int] | None=None, *, out: Tensor | None=None) -> Tensor: 'The maxima of volumes at their places, among zeros.'
def mish(input: Tensor, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`input * tanh(softplus(input))`.'
def mse_loss(input: Tensor, target: Tensor, *, reduction: builtins.str='mean', weight: Tensor | None=None, out: Tensor | None=None) -> Tensor: 'The squared difference.'
def multi_margin_loss(input: Tensor, target: Tensor, p: builtins.int=1, margin: builtins.float=1.0, weight: Tensor | None=None, *, reduction: builtins.str='mean', out: Tensor | None=None) -> Tensor: "The hinge loss of the target's score against every other."
def multilabel_margin_loss(input: Tensor, target: Tensor, *, reduction: builtins.str='mean', out: Tensor | None=None) -> Tensor: "The hinge loss of each listed class's score against every other. A list ends at -1."
def multilabel_soft_margin_loss(input: Tensor, target: Tensor, weight: Tensor | None=None, *, reduction: builtins.str='mean', out: Tensor | None=None) -> Tensor: 'The binary cross entropy of logits, averaged over the classes.'
def nll_loss(input: Tensor, target: Tensor, weight: Tensor | None=None, *, ignore_index: builtins.int=-100, reduction: builtins.str='mean', out: Tensor | None=None) -> Tensor: 'Minus the log-probability that the input gives each target class.'
def normalize(input: Tensor, p: builtins.float=2.0, dim: builtins.int | builtins.str | Sequence[builtins.int | builtins.str]=1, eps: builtins.float=1e-12, *, out: Tensor | None=None) -> Tensor: 'Divides by the p-norm along `dim`, or by `eps` if that is more.'
def one_hot(tensor: Tensor, num_classes: builtins.int=-1, *, out: Tensor | None=None) -> Tensor: 'A new last dimension, with a 1 at each class and 0 elsewhere.'
def pad(input: Tensor, pad: builtins.int | Sequence[builtins.int], mode: builtins.str='constant', value: builtins.float | None=None, *, out: Tensor | None=None) -> Tensor: 'With borders around the last dimensions, the last one first.'
def pairwise_distance(x1: Tensor, x2: Tensor, p: builtins.float=2.0, eps: builtins.float=1e-06, keepdim: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: 'The p-norm of `x1 - x2 + eps` along the last dimension.'
def pixel_shuffle(input: Tensor, upscale_factor: builtins.int, *, out: Tensor | None=None) -> Tensor: 'Spreads channels over squares of pixels.'
def pixel_unshuffle(input: Tensor, downscale_factor: builtins.int, *, out: Tensor | None=None) -> Tensor: 'Gathers squares of pixels into channels.'
def poisson_nll_loss(input: Tensor, target: Tensor, log_input: builtins.bool=True, full: builtins.bool=False, *, eps: builtins.float=1e-08, reduction: builtins.str='mean', out: Tensor | None=None) -> Tensor: 'The negative log-likelihood of Poisson counts.'
def prelu(input: Tensor, weight: Tensor, *, out: Tensor | None=None) -> Tensor: '`leaky_relu` with a learned slope, or one for each channel.'
def relu(input: Tensor, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`max(input, 0)`.'
def relu6(input: Tensor, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`input`, kept from 0 to 6.'
def relu_(input: Tensor) -> Tensor: '`max(self, 0)`.'
def rms_norm(input: Tensor, normalized_shape: builtins.int | Sequence[builtins.int], weight: Tensor | None=None, eps: builtins.float | None=None, *, out: Tensor | None=None) -> Tensor: 'Divides by the root of the mean square over the last dimensions.'
def rrelu(input: Tensor, lower: builtins.float=0.125, upper: builtins.float=0.3333333333333333, training: builtins.bool=False, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`leaky_relu` with random slopes in training, and else with their mean.'
def rrelu_(input: Tensor, lower: builtins.float=0.125, upper: builtins.float=0.3333333333333333, training: builtins.bool=False) -> Tensor: '`leaky_relu` with random slopes in training, and else with their mean.'
def scaled_dot_product_attention(query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None=None, dropout_p: builtins.float=0.0, is_causal: builtins.bool=False, *, scale: builtins.float | None=None, enable_gqa: builtins.bool=False, out: Tensor | None=None) -> Tensor: '`softmax(query @ key.mT * scale + attn_mask) @ value`, without holding all the scores.'
def selu(input: Tensor, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`elu`, scaled so that it keeps a mean of 0 and a variance of 1.'
def sigmoid(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`1 / (1 + exp(-input))`.'
def silu(input: Tensor, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`input * sigmoid(input)`.'
def smooth_l1_loss(input: Tensor, target: Tensor, *, reduction: builtins.str='mean', beta: builtins.float=1.0, out: Tensor | None=None) -> Tensor: 'The absolute difference, rounded off within `beta` of zero.'
def soft_margin_loss(input: Tensor, target: Tensor, *, reduction: builtins.str='mean', out: Tensor | None=None) -> Tensor: 'The logistic loss for targets of 1 and -1.'
def softmax(input: Tensor, dim: builtins.int | builtins.str | None=None, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: 'The exponentials, scaled to sum to one along `dim`.'
def softmin(input: Tensor, dim: builtins.int | builtins.str | None=None, *, dtype: _dtype | None=None, out: Tensor | None=None) -> Tensor: '`softmax(-input)`.'
def softplus(input: Tensor, beta: builtins.float=1.0, threshold: builtins.float=20.0, *, out: Tensor | None=None) -> Tensor: '`log1p(exp(beta * input)) / beta`, or `input` past `threshold / beta`.'
def softshrink(input: Tensor, lambd: builtins.float=0.5, *, out: Tensor | None=None) -> Tensor: '`input`, moved up to `lambd` towards 0.'
def softsign(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`input / (1 + abs(input))`.'
def tanh(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'The hyperbolic tangent.'
def tanhshrink(input: Tensor, *, out: Tensor | None=None) -> Tensor: '`input - tanh(input)`.'
def threshold(input: Tensor, threshold: builtins.float, value: builtins.float, inplace: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`input` where it is above `threshold`, and `value` elsewhere.'
def threshold_(input: Tensor, threshold: builtins.float, value: builtins.float) -> Tensor: '`self` where it is above `threshold`, and `value` elsewhere.'
def triplet_margin_loss(anchor: Tensor, positive: Tensor, negative: Tensor, margin: builtins.float=1.0, p: builtins.float=2.0, eps: builtins.float=1e-06, swap: builtins.bool=False, *, reduction: builtins.str='mean', out: Tensor | None=None) -> Tensor: 'By how much the negative is less than `margin` farther than the positive.'
def unfold(input: Tensor, kernel_size: builtins.int | Sequence[builtins.int], dilation: builtins.int | Sequence[builtins.int]=1, padding: builtins.int | Sequence[builtins.int]=0, stride: builtins.int | Sequence[builtins.int]=1, *, out: Tensor | None=None) -> Tensor: 'Each window of an image as a column.'
