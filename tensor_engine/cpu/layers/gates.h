/// One step of an LSTM or a GRU after its products, in one pass. The backward passes compute the
/// gates' activations again, which costs less than keeping them.
///
/// Each takes contiguous matrices of float32 or float64, with a row for each sequence.
#pragma once

#include <tuple>

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// The next hidden and cell states. A row of `gates` is: input, forget, candidate, output.
std::tuple<Tensor, Tensor> lstm_gates(const Tensor& gates, const Tensor& cell);

/// The gradients of `gates` and `cell`.
std::tuple<Tensor, Tensor> lstm_gates_backward(const Tensor& hidden_grad, const Tensor& cell_grad,
                                               const Tensor& gates, const Tensor& cell);

/// The next state. A row of either of the gates is: reset, update, candidate.
Tensor gru_gates(const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& hidden);

/// The gradients of the three.
std::tuple<Tensor, Tensor, Tensor> gru_gates_backward(const Tensor& grad, const Tensor& input_gates,
                                                      const Tensor& hidden_gates,
                                                      const Tensor& hidden);

}  // namespace hr::cpu
