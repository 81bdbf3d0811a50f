/// One step of an LSTM or a GRU after its products, in one pass. The backward passes compute the
/// gates' activations again, which costs less than keeping them.
///
/// Each functor works on unit `i` of `n`, given a row of each of its results and then its inputs.
#pragma once

#include "tensor_engine/elements/layer_math.h"

namespace hr::element {

template <class T>
struct Lstm {
  Lstm(const T* gates, T before, std::int64_t n)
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

/// A row of `gates` is: input, forget, candidate, output.
struct LstmStep {
  template <class T>
  void operator()(std::int64_t i, std::int64_t n, T* hidden, T* next_cell, T* gates,
                  T* cell) const {
    const Lstm<T> step(gates + i, cell[i], n);
    hidden[i] = step.output * step.shown;
    next_cell[i] = step.cell;
  }
};

struct LstmStepBackward {
  template <class T>
  void operator()(std::int64_t i, std::int64_t n, T* to_gates, T* to_cell, T* hidden_grad,
                  T* cell_grad, T* gates, T* cell) const {
    const Lstm<T> step(gates + i, cell[i], n);
    const T grad = cell_grad[i] + hidden_grad[i] * step.output * (1 - step.shown * step.shown);
    to_gates[i] = grad * step.candidate * step.input * (1 - step.input);
    to_gates[n + i] = grad * cell[i] * step.forget * (1 - step.forget);
    to_gates[2 * n + i] = grad * step.input * (1 - step.candidate * step.candidate);
    to_gates[3 * n + i] = hidden_grad[i] * step.shown * step.output * (1 - step.output);
    to_cell[i] = grad * step.forget;
  }
};

template <class T>
struct Gru {
  Gru(const T* from_input, const T* from_hidden, std::int64_t n)
      : reset(math::sigmoid(from_input[0] + from_hidden[0])),
        update(math::sigmoid(from_input[n] + from_hidden[n])),
        candidate(math::tanh(from_input[2 * n] + reset * from_hidden[2 * n])) {}

  T reset;
  T update;
  T candidate;
};

/// A row of either of the gates is: reset, update, candidate.
struct GruStep {
  template <class T>
  void operator()(std::int64_t i, std::int64_t n, T* next, T* from_input, T* from_hidden,
                  T* hidden) const {
    const Gru<T> step(from_input + i, from_hidden + i, n);
    next[i] = step.candidate + step.update * (hidden[i] - step.candidate);
  }
};

struct GruStepBackward {
  template <class T>
  void operator()(std::int64_t i, std::int64_t n, T* to_input_gates, T* to_hidden_gates,
                  T* to_hidden, T* grad, T* from_input, T* from_hidden, T* hidden) const {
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
};

}  // namespace hr::element
