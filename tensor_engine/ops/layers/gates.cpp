/// The fused steps of an LSTM and a GRU. Gradients of higher orders come from plain operators.
#include "tensor_engine/cpu/layers/gates.h"

#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/cpu/dtypes.h"
#include "tensor_engine/cuda/maps/gates.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/elements/gates.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

Tensor ready(const Tensor& tensor) {
  return device::packed(tensor, cpu::compute_dtype(tensor.dtype()));
}

Tensor like(const Tensor& tensor) {
  return allocate(tensor.shape(), cpu::compute_dtype(tensor.dtype()));
}

template <class Step, class... Matrices>
void for_each_unit(const Tensor& state, const Matrices&... matrices) {
  if (state.device().is_cpu()) {
    cpu::for_each_unit<Step>(state, matrices...);
  } else {
    cuda::for_each_unit<Step>(state, matrices...);
  }
}

std::tuple<Tensor, Tensor> lstm_gradients(const Tensors& grads, const Tensor& gates,
                                          const Tensor& cell) {
  if (!is_grad_enabled()) {
    return _lstm_gates_backward(grads[0], grads[1], gates, cell);
  }
  const Tensors parts = chunk(gates, 4, 1);
  const Tensor input = sigmoid(parts[0]);
  const Tensor forget = sigmoid(parts[1]);
  const Tensor candidate = tanh(parts[2]);
  const Tensor output = sigmoid(parts[3]);
  const Tensor shown = tanh(forget * cell + input * candidate);
  const Tensor grad = grads[1] + _tanh_backward(grads[0] * output, shown);
  return {
      cat({_sigmoid_backward(grad * candidate, input), _sigmoid_backward(grad * cell, forget),
           _tanh_backward(grad * input, candidate), _sigmoid_backward(grads[0] * shown, output)},
          1),
      grad * forget};
}

std::tuple<Tensor, Tensor, Tensor> gru_gradients(const Tensor& grad, const Tensor& input_gates,
                                                 const Tensor& hidden_gates, const Tensor& hidden) {
  if (!is_grad_enabled()) {
    return _gru_gates_backward(grad, input_gates, hidden_gates, hidden);
  }
  const Tensors from_input = chunk(input_gates, 3, 1);
  const Tensors from_hidden = chunk(hidden_gates, 3, 1);
  const Tensor reset = sigmoid(from_input[0] + from_hidden[0]);
  const Tensor update = sigmoid(from_input[1] + from_hidden[1]);
  const Tensor candidate = tanh(from_input[2] + reset * from_hidden[2]);
  const Tensor to_candidate = _tanh_backward(grad * (1 - update), candidate);
  const Tensor to_reset = _sigmoid_backward(to_candidate * from_hidden[2], reset);
  const Tensor to_update = _sigmoid_backward(grad * (hidden - candidate), update);
  return {cat({to_reset, to_update, to_candidate}, 1),
          cat({to_reset, to_update, to_candidate * reset}, 1), grad * update};
}

const Definitions kDefinitions([] {
  define("_lstm_gates(Tensor gates, Tensor cell) -> (hidden, next_cell)",
         "An LSTM's next states, from matrices that fit.")
      .kernel([](const Tensor& gates, const Tensor& cell) {
        const Tensor hidden = like(cell);
        const Tensor next = like(cell);
        for_each_unit<element::LstmStep>(next, hidden, next, ready(gates), ready(cell));
        return std::tuple(device::converted(hidden, cell.dtype()),
                          device::converted(next, cell.dtype()));
      })
      .anywhere()
      .derivative("gates, cell: gates, cell", lstm_gradients);
  define(
      "_lstm_gates_backward(Tensor hidden_grad, Tensor cell_grad, Tensor gates, Tensor cell) -> "
      "(to_gates, to_cell)",
      "The gradients of `_lstm_gates`, in the dtype of its arithmetic.")
      .kernel([](const Tensor& hidden_grad, const Tensor& cell_grad, const Tensor& gates,
                 const Tensor& cell) {
        const Tensor to_gates = like(gates);
        const Tensor to_cell = like(cell);
        for_each_unit<element::LstmStepBackward>(to_cell, to_gates, to_cell, ready(hidden_grad),
                                                 ready(cell_grad), ready(gates), ready(cell));
        return std::tuple(to_gates, to_cell);
      })
      .anywhere();

  define("_gru_gates(Tensor input_gates, Tensor hidden_gates, Tensor hidden)",
         "A GRU's next state, from matrices that fit.")
      .kernel([](const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& hidden) {
        const Tensor next = like(hidden);
        for_each_unit<element::GruStep>(next, next, ready(input_gates), ready(hidden_gates),
                                        ready(hidden));
        return device::converted(next, hidden.dtype());
      })
      .anywhere()
      .derivative("input_gates, hidden_gates, hidden: input_gates, hidden_gates, hidden",
                  gru_gradients);
  define(
      "_gru_gates_backward(Tensor grad, Tensor input_gates, Tensor hidden_gates, Tensor hidden) -> "
      "(to_input_gates, to_hidden_gates, to_hidden)",
      "The gradients of `_gru_gates`, in the dtype of its arithmetic.")
      .kernel([](const Tensor& grad, const Tensor& input_gates, const Tensor& hidden_gates,
                 const Tensor& hidden) {
        const Tensor to_input_gates = like(input_gates);
        const Tensor to_hidden_gates = like(input_gates);
        const Tensor to_hidden = like(hidden);
        for_each_unit<element::GruStepBackward>(to_hidden, to_input_gates, to_hidden_gates,
                                                to_hidden, ready(grad), ready(input_gates),
                                                ready(hidden_gates), ready(hidden));
        return std::tuple(to_input_gates, to_hidden_gates, to_hidden);
      })
      .anywhere();
});

}  // namespace
}  // namespace hr::ops
