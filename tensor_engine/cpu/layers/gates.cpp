#include "tensor_engine/cpu/layers/gates.h"

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/layers/math.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

template <class T>
struct Lstm {
  Lstm(const T* gates, T before, Int n)
      : input(math::sigmoid(gates[0])),
        forget(math::sigmoid(gates[n])),
        candidate(math::tanh(gates[2 * n])),
        output(math::sigmoid(gates[3 * n])),
        cell(forget * before + input * candidate),
        shown(math::tanh(cell)) {}

  T input;
  T forget;
  T candidate;
  T output;
  T cell;
  T shown;
};

template <class T>
void lstm_row(Int n, T* hidden, T* next_cell, T* gates, T* cell) {
  HR_INDEPENDENT
  for (Int i = 0; i < n; ++i) {
    const Lstm<T> step(gates + i, cell[i], n);
    hidden[i] = step.output * step.shown;
    next_cell[i] = step.cell;
  }
}

template <class T>
void lstm_row_backward(Int n, T* to_gates, T* to_cell, T* hidden_grad, T* cell_grad, T* gates,
                       T* cell) {
  HR_INDEPENDENT
  for (Int i = 0; i < n; ++i) {
    const Lstm<T> step(gates + i, cell[i], n);
    const T grad = cell_grad[i] + hidden_grad[i] * step.output * (1 - step.shown * step.shown);
    to_gates[i] = grad * step.candidate * step.input * (1 - step.input);
    to_gates[n + i] = grad * cell[i] * step.forget * (1 - step.forget);
    to_gates[2 * n + i] = grad * step.input * (1 - step.candidate * step.candidate);
    to_gates[3 * n + i] = hidden_grad[i] * step.shown * step.output * (1 - step.output);
    to_cell[i] = grad * step.forget;
  }
}

template <class T>
struct Gru {
  Gru(const T* from_input, const T* from_hidden, Int n)
      : reset(math::sigmoid(from_input[0] + from_hidden[0])),
        update(math::sigmoid(from_input[n] + from_hidden[n])),
        candidate(math::tanh(from_input[2 * n] + reset * from_hidden[2 * n])) {}

  T reset;
  T update;
  T candidate;
};

template <class T>
void gru_row(Int n, T* next, T* from_input, T* from_hidden, T* hidden) {
  HR_INDEPENDENT
  for (Int i = 0; i < n; ++i) {
    const Gru<T> step(from_input + i, from_hidden + i, n);
    next[i] = step.candidate + step.update * (hidden[i] - step.candidate);
  }
}

template <class T>
void gru_row_backward(Int n, T* to_input_gates, T* to_hidden_gates, T* to_hidden, T* grad,
                      T* from_input, T* from_hidden, T* hidden) {
  HR_INDEPENDENT
  for (Int i = 0; i < n; ++i) {
    const Gru<T> step(from_input + i, from_hidden + i, n);
    const T candidate = grad[i] * (1 - step.update) * (1 - step.candidate * step.candidate);
    const T reset = candidate * from_hidden[2 * n + i] * step.reset * (1 - step.reset);
    const T update = grad[i] * (hidden[i] - step.candidate) * step.update * (1 - step.update);
    to_input_gates[i] = to_hidden_gates[i] = reset;
    to_input_gates[n + i] = to_hidden_gates[n + i] = update;
    to_input_gates[2 * n + i] = candidate;
    to_hidden_gates[2 * n + i] = candidate * step.reset;
    to_hidden[i] = grad[i] * step.update;
  }
}

/// Calls one of the functions with the width of `state`, and a row of each of the matrices.
template <auto kSingle, auto kDouble, class... Matrices>
void for_each_row(const Tensor& state, const Matrices&... matrices) {
  const Int width = state.size(1);
  const auto run = [&]<class T>(T, auto function) {
    parallel_for(state.size(0), grain_for(8 * width), [&](Int begin, Int end) {
      for (Int row = begin; row < end; ++row) {
        function(width, (matrices.template data<T>() + row * matrices.size(1))...);
      }
    });
  };
  if (state.dtype() == DType::float32) {
    run(float{}, at_best_level<kSingle>());
  } else {
    run(double{}, kDouble);
  }
}

Tensor like(const Tensor& tensor) {
  return allocate(tensor.shape(), tensor.dtype());
}

}  // namespace

std::tuple<Tensor, Tensor> lstm_gates(const Tensor& gates, const Tensor& cell) {
  const Tensor hidden = like(cell);
  const Tensor next_cell = like(cell);
  for_each_row<lstm_row<float>, lstm_row<double>>(cell, hidden, next_cell, gates, cell);
  return {hidden, next_cell};
}

std::tuple<Tensor, Tensor> lstm_gates_backward(const Tensor& hidden_grad, const Tensor& cell_grad,
                                               const Tensor& gates, const Tensor& cell) {
  const Tensor to_gates = like(gates);
  const Tensor to_cell = like(cell);
  for_each_row<lstm_row_backward<float>, lstm_row_backward<double>>(
      cell, to_gates, to_cell, hidden_grad, cell_grad, gates, cell);
  return {to_gates, to_cell};
}

Tensor gru_gates(const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& hidden) {
  Tensor next = like(hidden);
  for_each_row<gru_row<float>, gru_row<double>>(hidden, next, input_gates, hidden_gates, hidden);
  return next;
}

std::tuple<Tensor, Tensor, Tensor> gru_gates_backward(const Tensor& grad, const Tensor& input_gates,
                                                      const Tensor& hidden_gates,
                                                      const Tensor& hidden) {
  const Tensor to_input_gates = like(input_gates);
  const Tensor to_hidden_gates = like(input_gates);
  const Tensor to_hidden = like(hidden);
  for_each_row<gru_row_backward<float>, gru_row_backward<double>>(
      hidden, to_input_gates, to_hidden_gates, to_hidden, grad, input_gates, hidden_gates, hidden);
  return {to_input_gates, to_hidden_gates, to_hidden};
}

}  // namespace hr::cpu
