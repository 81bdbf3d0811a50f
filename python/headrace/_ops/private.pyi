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

__all__ = []

def _activate(input: Tensor, kind: builtins.int, a: builtins.float, b: builtins.float, c: builtins.float, *, out: Tensor | None=None) -> Tensor: 'The activation of this number, with its settings.'
def _activate_(input: Tensor, kind: builtins.int, a: builtins.float, b: builtins.float, c: builtins.float) -> Tensor: 'The activation of this number, with its settings.'
def _activate_backward(grad: Tensor, input: Tensor, kind: builtins.int, a: builtins.float, b: builtins.float, c: builtins.float, *, out: Tensor | None=None) -> Tensor: '`grad` times the slope of an activation at `input`.'
def _adam_step(params: Sequence[Tensor], steps: Sequence[Tensor], means: Sequence[Tensor], squares: Sequence[Tensor], peaks: Sequence[Tensor], lr: builtins.float, beta1: builtins.float, beta2: builtins.float, eps: builtins.float, weight_decay: builtins.float, decoupled: builtins.bool, maximize: builtins.bool) -> builtins.tuple[Tensor, ...]: 'A step of Adam or AdamW. It returns no tensors.'
def _as_strided_backward(grad: Tensor, input_size: builtins.int | Sequence[builtins.int], input_stride: builtins.int | Sequence[builtins.int], input_offset: builtins.int, size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int], offset: builtins.int, *, out: Tensor | None=None) -> Tensor: 'The gradient of one view of a storage, from that of another.'
def _attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: builtins.float, causal: builtins.bool, dropout: builtins.float, draws: builtins.int, *, out: Sequence[Tensor] | None=None) -> _return_types._attention: 'Attention on tensors of four dimensions that fit and have elements.'
def _attention_backward(grad: Tensor, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, output: Tensor, statistics: Tensor, scale: builtins.float, causal: builtins.bool, dropout: builtins.float, draws: builtins.int, *, out: Sequence[Tensor] | None=None) -> _return_types._attention_backward: 'The gradients of `_attention`, in the dtype of its arithmetic.'
def _binary_cross_entropy(input: Tensor, target: Tensor, *, out: Tensor | None=None) -> Tensor: '`binary_cross_entropy` of each element.'
def _cholesky(A: Tensor, upper: builtins.bool, *, out: Sequence[Tensor] | None=None) -> _return_types._cholesky: 'The Cholesky factor of checked matrices.'
def _clip_grad_norm(params: Sequence[Tensor], max_norm: builtins.float, norm_type: builtins.float, error_if_nonfinite: builtins.bool, *, out: Tensor | None=None) -> Tensor: "Scales the parameters' gradients down to a norm, and returns the norm that they had."
def _clip_grad_value(params: Sequence[Tensor], clip_value: builtins.float) -> builtins.tuple[Tensor, ...]: "Clamps the elements of the parameters' gradients. It returns no tensors."
def _clip_grads_with_norm(params: Sequence[Tensor], max_norm: builtins.float, total_norm: Tensor) -> builtins.tuple[Tensor, ...]: 'The same for a norm that is known. It returns no tensors.'
def _coalesce(input: Tensor, *, out: Tensor | None=None) -> Tensor: 'Adds up the entries of each place.'
def _convert(input: Tensor, dtype: _dtype, memory_format: _memory_format | None=None, *, out: Tensor | None=None) -> Tensor: 'A copy of another dtype.'
def _convolve(input: Tensor, weight: Tensor, bias: Tensor | None, shape: builtins.int | Sequence[builtins.int], channels_last: builtins.bool, stride: builtins.int | Sequence[builtins.int], padding: builtins.int | Sequence[builtins.int], dilation: builtins.int | Sequence[builtins.int], groups: builtins.int, *, out: Tensor | None=None) -> Tensor: 'The output of a convolution, of `shape`.'
def _convolve_back(output: Tensor, weight: Tensor, shape: builtins.int | Sequence[builtins.int], channels_last: builtins.bool, stride: builtins.int | Sequence[builtins.int], padding: builtins.int | Sequence[builtins.int], dilation: builtins.int | Sequence[builtins.int], groups: builtins.int, *, out: Tensor | None=None) -> Tensor: 'The transpose of `_convolve` as a map of its input, which has `shape`.'
def _convolve_packed(input: Tensor, packed: Tensor, bias: Tensor | None, shape: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int], padding: builtins.int | Sequence[builtins.int], padding_word: builtins.str | None, dilation: builtins.int | Sequence[builtins.int], groups: builtins.int, *, out: Tensor | None=None) -> Tensor: 'A convolution whose weight of `shape` is packed.'
def _convolve_weight(input: Tensor, output: Tensor, with_bias: builtins.bool, shape: builtins.int | Sequence[builtins.int], channels_last: builtins.bool, stride: builtins.int | Sequence[builtins.int], padding: builtins.int | Sequence[builtins.int], dilation: builtins.int | Sequence[builtins.int], groups: builtins.int, *, out: Sequence[Tensor] | None=None) -> _return_types._convolve_weight: 'The transpose of `_convolve` as a map of its weight, which has `shape`, and its bias.'
def _cross_entropy(input: Tensor, classes: Tensor, shares: Tensor, reduction: builtins.int, *, out: Sequence[Tensor] | None=None) -> _return_types._cross_entropy: '`cross_entropy` for a matrix and the results of `_read_targets`.'
def _cross_entropy_backward(factors: Tensor, input: Tensor, classes: Tensor, terms: Tensor, *, out: Tensor | None=None) -> Tensor: 'The gradient of `_cross_entropy`, with a factor for each row.'
def _ctc_loss(log_probs: Tensor, targets: Tensor, input_lengths: Tensor, target_lengths: Tensor, blank: builtins.int, *, out: Tensor | None=None) -> Tensor: '`ctc_loss` of each sample.'
def _ctc_loss_backward(grad: Tensor, log_probs: Tensor, targets: Tensor, input_lengths: Tensor, target_lengths: Tensor, blank: builtins.int, *, out: Tensor | None=None) -> Tensor: 'The gradient of `_ctc_loss`.'
def _det(A: Tensor, LU: Tensor, pivots: Tensor, *, out: Tensor | None=None) -> Tensor: '`det`, given the factors of A.'
def _dirichlet_logits(concentration: Tensor, generator: Generator | None=None, *, out: Tensor | None=None) -> Tensor: 'Rows of float64 whose softmax is a Dirichlet draw. The gradient holds only for that.'
def _dirichlet_slopes(concentration: Tensor, logits: Tensor, *, out: Tensor | None=None) -> Tensor: 'See Note [Implicit gradients].'
def _dropout(input: Tensor, p: builtins.float, key: builtins.int, strides: builtins.int | Sequence[builtins.int], *, out: Tensor | None=None) -> Tensor: 'Dropout, with the draws of `key` in the order of these strides, which leave no gaps.'
def _dropout_(input: Tensor, p: builtins.float, key: builtins.int, strides: builtins.int | Sequence[builtins.int]) -> Tensor: 'Dropout, with the draws of `key` in the order of these strides, which leave no gaps.'
def _eig(A: Tensor, name: builtins.str, vectors: builtins.bool, *, out: Sequence[Tensor] | None=None) -> _return_types._eig: '`linalg.eig` for checked matrices. The gradient needs the vectors.'
def _eigh(A: Tensor, name: builtins.str, upper: builtins.bool, vectors: builtins.bool, *, out: Sequence[Tensor] | None=None) -> _return_types._eigh: '`linalg.eigh` for checked matrices. The gradient needs the vectors.'
def _embedding(weight: Tensor, indices: Tensor, padding_idx: builtins.int, scale_grad_by_freq: builtins.bool, *, out: Tensor | None=None) -> Tensor: 'The rows at `indices`. The one at `padding_idx`, unless that is -1, has no gradient.'
def _fft_c2c(input: Tensor, dims: builtins.int | builtins.str | Sequence[builtins.int | builtins.str], inverse: builtins.bool, scale: builtins.float, *, out: Tensor | None=None) -> Tensor: '`scale` times the transform of complex numbers.'
def _fft_c2r(input: Tensor, dims: builtins.int | builtins.str | Sequence[builtins.int | builtins.str], n: builtins.int, inverse: builtins.bool, scale: builtins.float, *, out: Tensor | None=None) -> Tensor: '`scale` times the transform of a Hermitian tensor, from half of the last of `dims`.'
def _fft_r2c(input: Tensor, dims: builtins.int | builtins.str | Sequence[builtins.int | builtins.str], inverse: builtins.bool, scale: builtins.float, *, out: Tensor | None=None) -> Tensor: '`scale` times the transform of real numbers, with half of the last of `dims`.'
def _gru_gates(input_gates: Tensor, hidden_gates: Tensor, hidden: Tensor, *, out: Tensor | None=None) -> Tensor: "A GRU's next state, from matrices that fit."
def _gru_gates_backward(grad: Tensor, input_gates: Tensor, hidden_gates: Tensor, hidden: Tensor, *, out: Sequence[Tensor] | None=None) -> _return_types._gru_gates_backward: 'The gradients of `_gru_gates`, in the dtype of its arithmetic.'
def _init_dirac_(input: Tensor, groups: builtins.int) -> Tensor: '`nn.init.dirac_`.'
def _init_eye_(input: Tensor) -> Tensor: '`nn.init.eye_`.'
def _init_fan(tensor: Tensor, inward: builtins.bool, *, out: Tensor | None=None) -> Tensor: "A weight's fan-in or fan-out, as a tensor."
def _init_gain(nonlinearity: builtins.str, param: builtins.float | None, *, out: Tensor | None=None) -> Tensor: '`calculate_gain`, as a tensor.'
def _init_kaiming_(input: Tensor, uniform: builtins.bool, a: builtins.float, mode: builtins.str, nonlinearity: builtins.str, generator: Generator | None) -> Tensor: '`nn.init.kaiming_uniform_` or `kaiming_normal_`.'
def _init_orthogonal_(input: Tensor, gain: builtins.float, generator: Generator | None) -> Tensor: '`nn.init.orthogonal_`.'
def _init_sparse_(input: Tensor, sparsity: builtins.float, std: builtins.float, generator: Generator | None) -> Tensor: '`nn.init.sparse_`.'
def _init_trunc_normal_(input: Tensor, mean: builtins.float, std: builtins.float, a: builtins.float, b: builtins.float, generator: Generator | None) -> Tensor: '`nn.init.trunc_normal_`.'
def _init_xavier_(input: Tensor, uniform: builtins.bool, gain: builtins.float, generator: Generator | None) -> Tensor: '`nn.init.xavier_uniform_` or `xavier_normal_`.'
def _interpolate(input: Tensor, size: builtins.int | Sequence[builtins.int] | None, scale_factors: Tensor, mode: builtins.str='nearest', align_corners: builtins.bool | None=None, recompute_scale_factor: builtins.bool | None=None, antialias: builtins.bool=False, *, out: Tensor | None=None) -> Tensor: '`interpolate` with a scale factor for each dimension.'
def _linear(input: Tensor, weight: Tensor, bias: Tensor | None=None, *, out: Tensor | None=None) -> Tensor: '`linear` for a matrix of weights and a vector of biases that fit.'
def _log_gamma_draw(concentration: Tensor, generator: Generator | None=None, *, out: Tensor | None=None) -> Tensor: 'The logarithms, in float64, of gamma numbers of rate 1.'
def _log_gamma_slope(concentration: Tensor, draw: Tensor, *, out: Tensor | None=None) -> Tensor: 'See Note [Implicit gradients].'
def _lstm_gates(gates: Tensor, cell: Tensor, *, out: Sequence[Tensor] | None=None) -> _return_types._lstm_gates: "An LSTM's next states, from matrices that fit."
def _lstm_gates_backward(hidden_grad: Tensor, cell_grad: Tensor, gates: Tensor, cell: Tensor, *, out: Sequence[Tensor] | None=None) -> _return_types._lstm_gates_backward: 'The gradients of `_lstm_gates`, in the dtype of its arithmetic.'
def _lstsq(A: Tensor, B: Tensor, rcond: builtins.float, *, out: Sequence[Tensor] | None=None) -> _return_types._lstsq: '`linalg.lstsq` for checked matrices of one batch. The values have no gradient.'
def _lu(A: Tensor, *, out: Sequence[Tensor] | None=None) -> _return_types._lu: 'The LU factors of checked matrices.'
def _move_places(input: Tensor, places: Tensor, shape: builtins.int | Sequence[builtins.int], channels_last: builtins.bool, windows: builtins.int | Sequence[builtins.int], back: builtins.bool, *, out: Tensor | None=None) -> Tensor: 'The elements at the places of `_pool_largest`, or the transpose of that map.'
def _multi_head_attention(query: Tensor, key: Tensor, value: Tensor, parameters: Sequence[Tensor | None], num_heads: builtins.int, key_padding_mask: Tensor | None=None, attn_mask: Tensor | None=None, dropout_p: builtins.float=0.0, add_zero_attn: builtins.bool=False, batch_first: builtins.bool=False, need_weights: builtins.bool=True, average_attn_weights: builtins.bool=True, is_causal: builtins.bool=False) -> builtins.tuple[Tensor, ...]: 'The output of MultiheadAttention, and its weights if they are needed.'
def _multinomial_counts(probs: Tensor, trials: builtins.int, samples: builtins.int | Sequence[builtins.int], generator: Generator | None=None, *, out: Tensor | None=None) -> Tensor: 'How often each index of a row of `probs` comes up in so many trials.'
def _nll_loss(input: Tensor, classes: Tensor, shares: Tensor, reduction: builtins.int, *, out: Tensor | None=None) -> Tensor: '`nll_loss` for the results of `_read_targets`.'
def _normalize_channels(input: Tensor, weight: Tensor | None, bias: Tensor | None, running_mean: Tensor | None, running_var: Tensor | None, groups: builtins.int, from_input: builtins.bool, momentum: builtins.float, eps: builtins.float, *, out: Sequence[Tensor] | None=None) -> _return_types._normalize_channels: 'Normalises groups of channels, or with no groups each channel over the batch.'
def _normalize_channels_backward(grad: Tensor, input: Tensor, weight: Tensor | None, center: Tensor, scale: Tensor, groups: builtins.int, from_input: builtins.bool, eps: builtins.float, *, out: Sequence[Tensor] | None=None) -> _return_types._normalize_channels_backward: 'The gradients of `_normalize_channels`, in the dtype of its arithmetic.'
def _normalize_rows(input: Tensor, weight: Tensor | None, bias: Tensor | None, row: builtins.int | Sequence[builtins.int], eps: builtins.float, centered: builtins.bool, *, out: Sequence[Tensor] | None=None) -> _return_types._normalize_rows: 'Normalises over the last dimensions, whose sizes are `row`.'
def _normalize_rows_backward(grad: Tensor, input: Tensor, weight: Tensor | None, center: Tensor, scale: Tensor, row: builtins.int | Sequence[builtins.int], centered: builtins.bool, *, out: Sequence[Tensor] | None=None) -> _return_types._normalize_rows_backward: 'The gradients of `_normalize_rows`, in the dtype of its arithmetic.'
def _pack_convolution(weight: Tensor, stride: builtins.int | Sequence[builtins.int], dilation: builtins.int | Sequence[builtins.int], groups: builtins.int, *, out: Tensor | None=None) -> Tensor: "The weight in oneDNN's layout, which has a meaning only in this process."
def _pool_largest(input: Tensor, shape: builtins.int | Sequence[builtins.int], channels_last: builtins.bool, windows: builtins.int | Sequence[builtins.int], *, out: Sequence[Tensor] | None=None) -> _return_types._pool_largest: 'The maxima of a `Pooling`, and where they are.'
def _pool_means(input: Tensor, shape: builtins.int | Sequence[builtins.int], channels_last: builtins.bool, windows: builtins.int | Sequence[builtins.int], counts_padding: builtins.bool, divisor: builtins.int, back: builtins.bool, *, out: Tensor | None=None) -> Tensor: 'The means of a `Pooling`, or the transpose of that map.'
def _qr(A: Tensor, columns: builtins.int, *, out: Sequence[Tensor] | None=None) -> _return_types._qr: '`linalg.qr` for checked matrices.'
def _read_targets(target: Tensor, weight: Tensor | None, count: builtins.int, ignored: builtins.int, averaged: builtins.bool, dtype: _dtype, *, out: Sequence[Tensor] | None=None) -> _return_types._read_targets: "Each target's class, or -1 if it is ignored, and what its loss is multiplied by."
def _recurrent(mode: builtins.str, input: Tensor, state: Sequence[Tensor], weights: Sequence[Tensor], num_layers: builtins.int, bias: builtins.bool, bidirectional: builtins.bool, dropout: builtins.float=0.0, batch_first: builtins.bool=False, batch_sizes: Tensor | None=None) -> builtins.tuple[Tensor, ...]: 'The output and the last states of an RNN, an LSTM or a GRU. An empty `state` is zeros.'
def _recurrent_cell(mode: builtins.str, input: Tensor, state: Sequence[Tensor], weight_ih: Tensor, weight_hh: Tensor, bias_ih: Tensor | None=None, bias_hh: Tensor | None=None) -> builtins.tuple[Tensor, ...]: 'The next states of a recurrent cell. An empty `state` is zeros.'
def _relu_backward(grad: Tensor, output: Tensor, *, out: Tensor | None=None) -> Tensor: '`grad`, but 0 where `output` is 0 or less.'
def _resample(input: Tensor, dim: builtins.int | builtins.str, size: builtins.int, filter: builtins.int, scale: builtins.float, align_corners: builtins.bool, transposed: builtins.bool, channels_last: builtins.bool, *, out: Tensor | None=None) -> Tensor: '`dim` resized by a `cpu::Filter`, or by the transpose of one.'
def _rmsprop_step(params: Sequence[Tensor], steps: Sequence[Tensor], means: Sequence[Tensor], squares: Sequence[Tensor], buffers: Sequence[Tensor], lr: builtins.float, alpha: builtins.float, eps: builtins.float, weight_decay: builtins.float, momentum: builtins.float, maximize: builtins.bool) -> builtins.tuple[Tensor, ...]: 'A step of RMSprop. It returns no tensors.'
def _sgd_step(params: Sequence[Tensor], buffers: Sequence[Tensor | None], lr: builtins.float, momentum: builtins.float, dampening: builtins.float, weight_decay: builtins.float, nesterov: builtins.bool, maximize: builtins.bool) -> builtins.tuple[Tensor, ...]: 'A step of SGD. It returns new momentum buffers for those that are None.'
def _sigmoid_backward(grad: Tensor, output: Tensor, *, out: Tensor | None=None) -> Tensor: '`grad * conj(output * (1 - output))`.'
def _slogdet(A: Tensor, LU: Tensor, pivots: Tensor, *, out: Sequence[Tensor] | None=None) -> _return_types._slogdet: '`slogdet`, given the factors of A.'
def _softmax_backward(grad: Tensor, output: Tensor, dim: builtins.int | builtins.str, logarithm: builtins.bool, *, out: Tensor | None=None) -> Tensor: 'The gradient of the input of a softmax, or of its logarithm.'
def _solve(A: Tensor, B: Tensor, LU: Tensor, pivots: Tensor, adjoint: builtins.bool, *, out: Tensor | None=None) -> Tensor: 'The X of `A @ X = B` or `A.mH @ X = B`, given the factors that `_lu` made of A.'
def _solve_triangular(A: Tensor, B: Tensor, upper: builtins.bool, unit: builtins.bool, *, out: Tensor | None=None) -> Tensor: '`linalg.solve_triangular` from the left, for checked arguments.'
def _sparse_adam_step(params: Sequence[Tensor], steps: Sequence[Tensor], means: Sequence[Tensor], squares: Sequence[Tensor], lr: builtins.float, beta1: builtins.float, beta2: builtins.float, eps: builtins.float, maximize: builtins.bool) -> builtins.tuple[Tensor, ...]: 'A step of SparseAdam. It returns no tensors.'
def _sparse_embedding(weight: Tensor, indices: Tensor, padding_idx: builtins.int, *, out: Tensor | None=None) -> Tensor: 'The rows of a matrix, whose gradient is sparse.'
def _sparse_from(indices: Tensor, values: Tensor, size: builtins.int | Sequence[builtins.int], coalesced: builtins.bool, *, out: Tensor | None=None) -> Tensor: 'A sparse tensor on parts that fit.'
def _sparse_mm(indices: Tensor, values: Tensor, rows: builtins.int, dense: Tensor, *, out: Tensor | None=None) -> Tensor: 'The product of a sparse matrix, given by its parts, and a dense one.'
def _spread(values: Tensor, size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int], offset: builtins.int, *, out: Tensor | None=None) -> Tensor: 'Contiguous zeros of shape `size`, with `values` added at these strides.'
def _stored(input: Tensor, *, out: Sequence[Tensor] | None=None) -> _return_types._stored: 'The parts as they are, without a history.'
def _svd(A: Tensor, name: builtins.str, vectors: builtins.bool, full: builtins.bool, *, out: Sequence[Tensor] | None=None) -> _return_types._svd: '`linalg.svd` for checked matrices. The gradient needs the vectors.'
def _tanh_backward(grad: Tensor, output: Tensor, *, out: Tensor | None=None) -> Tensor: '`grad * conj(1 - output ** 2)`.'
def _total_norm(tensors: Sequence[Tensor], norm_type: builtins.float, error_if_nonfinite: builtins.bool, dtype: _dtype | None=None, *, out: Tensor | None=None) -> Tensor: "The norm of all the tensors' elements together."
def _trunc_divide(input: Tensor | _Number, other: Tensor | _Number, *, out: Tensor | None=None) -> Tensor: '`self / other`, rounded towards zero.'
def _unpack_convolution(packed: Tensor, shape: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int], dilation: builtins.int | Sequence[builtins.int], groups: builtins.int, *, out: Tensor | None=None) -> Tensor: 'The weight that `_pack_convolution` was given.'
