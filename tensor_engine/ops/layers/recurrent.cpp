/// Recurrent layers and cells, for the modules of both languages.
///
/// Every input is seen as a packed sequence: the rows of one step after those of the step before,
/// and a count of rows for each step. Sequences that have ended are the last of the batch.
#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <stdexcept>

#include "base/text.h"
#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;

enum class Mode : std::uint8_t { tanh, relu, lstm, gru };

struct Kind {
  std::string_view text;
  std::string_view name;
  Mode mode;
  Int gates;
  std::size_t states;
};

const Kind& kind_named(const std::string& text) {
  static constexpr std::array kKinds{
      Kind{"RNN_TANH", "RNN", Mode::tanh, 1, 1}, Kind{"RNN_RELU", "RNN", Mode::relu, 1, 1},
      Kind{"LSTM", "LSTM", Mode::lstm, 4, 2}, Kind{"GRU", "GRU", Mode::gru, 3, 1}};
  for (const Kind& kind : kKinds) {
    if (kind.text == text) {
      return kind;
    }
  }
  throw std::invalid_argument("there is no recurrent layer " + quote(text));
}

void check(const Kind& kind, std::string_view what, const Tensor& tensor, const Dims& shape,
           DType dtype) {
  if (tensor.defined() && (tensor.shape() != shape || tensor.dtype() != dtype)) {
    throw Error(fmt::format("{}: {} is {} {}, but must be {} {}", kind.name, what,
                            name_of(tensor.dtype()), to_string(tensor.shape()), name_of(dtype),
                            to_string(shape)));
  }
}

/// The weights of one direction of one layer.
struct Cell {
  const Kind& kind;
  Tensor input_weight;
  Tensor hidden_weight;
  Tensor input_bias;
  Tensor hidden_bias;
  Tensor projection;

  Int cell_size() const { return hidden_weight.size(0) / kind.gates; }
  Int state_size(std::size_t state) const {
    return state == 0 && projection.defined() ? projection.size(0) : cell_size();
  }

  void check_for(const Tensor& input) const {
    const DType dtype = input_weight.dtype();
    cpu::require_dtype(kind.name, dtype, cpu::kReals);
    require(input.size(-1) == input_weight.size(-1) && input.dtype() == dtype,
            "{}: the input has {} features of {}, but must have {} of {}", kind.name,
            input.size(-1), name_of(input.dtype()), input_weight.size(-1), name_of(dtype));
    const Int rows = kind.gates * cell_size();
    check(kind, "weight_ih", input_weight, {rows, input.size(-1)}, dtype);
    check(kind, "weight_hh", hidden_weight, {rows, state_size(0)}, dtype);
    check(kind, "bias_ih", input_bias, {rows}, dtype);
    check(kind, "bias_hh", hidden_bias, {rows}, dtype);
    check(kind, "weight_hr", projection, {state_size(0), cell_size()}, dtype);
  }

  /// The part of the gates that does not depend on the state. Only a GRU keeps its biases apart.
  Tensor input_gates(const Tensor& input) const {
    if (kind.mode == Mode::gru || !hidden_bias.defined()) {
      return _linear(input, input_weight, input_bias);
    }
    return _linear(input, input_weight,
                   input_bias.defined() ? input_bias + hidden_bias : hidden_bias);
  }

  /// `recurrence` is `hidden_weight` transposed.
  Tensors step(const Tensor& from_input, const Tensors& state, const Tensor& recurrence) const {
    if (kind.mode == Mode::gru) {
      const Tensor from_hidden = hidden_bias.defined() ? addmm(hidden_bias, state[0], recurrence)
                                                       : mm(state[0], recurrence);
      return {_gru_gates(from_input, from_hidden, state[0])};
    }
    const Tensor gates = addmm(from_input, state[0], recurrence);
    if (kind.mode != Mode::lstm) {
      return {kind.mode == Mode::tanh ? tanh(gates) : relu(gates)};
    }
    const auto [hidden, cell] = _lstm_gates(gates, state[1]);
    return {projection.defined() ? _linear(hidden, projection) : hidden, cell};
  }
};

/// The `given` states, or zeros, in the shape of `leading` and then their width.
Tensors first_states(const Cell& cell, const Tensors& given, const Dims& leading) {
  const Kind& kind = cell.kind;
  require(given.empty() || given.size() == kind.states, "{}: the state has {} tensors, not {}",
          kind.name, kind.states, given.size());
  Tensors states;
  for (std::size_t i = 0; i < kind.states; ++i) {
    Dims shape = leading;
    shape.push_back(cell.state_size(i));
    states.push_back(given.empty() ? new_zeros(cell.input_weight, shape) : given[i]);
    check(kind, i == 0 ? "the hidden state" : "the cell state", states[i], shape,
          cell.input_weight.dtype());
  }
  return states;
}

/// The outputs of all steps. `state` becomes the last state of each sequence.
Tensor sweep(const Cell& cell, const Tensor& input, const Dims& counts, bool reverse,
             Tensors& state) {
  const Tensors from_input = split_with_sizes(cell.input_gates(input), counts, 0);
  // Products are fastest with this layout, which is worth a copy if there are many.
  const Tensor recurrence =
      counts.size() > 4 ? contiguous(t(cell.hidden_weight)) : t(cell.hidden_weight);
  Tensors outputs(counts.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const std::size_t at = reverse ? counts.size() - 1 - i : i;
    const Int resting = counts[0] - counts[at];
    Tensors rest(state.size());
    for (std::size_t k = 0; k < state.size() && resting > 0; ++k) {
      const Tensors parts = split_with_sizes(state[k], {counts[at], resting}, 0);
      state[k] = parts[0];
      rest[k] = parts[1];
    }
    state = cell.step(from_input[at], state, recurrence);
    outputs[at] = state[0];
    for (std::size_t k = 0; k < state.size() && resting > 0; ++k) {
      state[k] = cat({state[k], rest[k]});
    }
  }
  return cat(outputs);
}

std::vector<Cell> cells_of(const Kind& kind, const Tensors& weights, Int layers, Int directions,
                           bool bias) {
  const auto given = static_cast<Int>(weights.size());
  const Int plain = bias ? 4 : 2;
  const Int each = layers > 0 && layers <= given ? given / (layers * directions) : 0;
  require((each == plain || (each == plain + 1 && kind.mode == Mode::lstm)) &&
              each * layers * directions == given,
          "{}: {} weights do not make {} layers", kind.name, given, layers);
  std::vector<Cell> cells;
  for (Int i = 0; i < given; i += each) {
    cells.push_back({kind, weights[i], weights[i + 1], bias ? weights[i + 2] : Tensor(),
                     bias ? weights[i + 3] : Tensor(),
                     each > plain ? weights[i + plain] : Tensor()});
  }
  return cells;
}

Dims packed_counts(const Kind& kind, const Tensor& batch_sizes, const Tensor& data) {
  require(data.dim() == 2, "{}: the data of a packed sequence must have 2 dimensions, not {}",
          kind.name, data.dim());
  require(batch_sizes.dim() == 1 && batch_sizes.dtype() == DType::int64,
          "{}: batch_sizes must be a vector of int64", kind.name);
  const Tensor numbers = cpu::packed(to(batch_sizes, Device::cpu()), DType::int64);
  Dims counts(std::span<const Int>(numbers.data<Int>(), static_cast<std::size_t>(numbers.numel())));
  Int left = data.size(0);
  bool fits = std::ranges::is_sorted(counts, std::ranges::greater());
  for (const Int count : counts) {
    fits = fits && count > 0 && count <= left;
    left -= fits ? count : 0;
  }
  require(fits && left == 0, "{}: batch_sizes must be positive, never rise, and sum to the {} rows",
          kind.name, data.size(0));
  return counts;
}

Tensors run_layers(const std::string& mode, const Tensor& input, const Tensors& given_state,
                   const Tensors& weights, Int layers, bool bias, bool bidirectional,
                   double dropout, bool batch_first, const Tensor& batch_sizes) {
  const Kind& kind = kind_named(mode);
  const Int directions = bidirectional ? 2 : 1;
  const std::vector<Cell> cells = cells_of(kind, weights, layers, directions, bias);
  if (input.dim() != 2 && input.dim() != 3) {
    throw std::invalid_argument(
        fmt::format("{}: the input must have 2 or 3 dimensions, not {}", kind.name, input.dim()));
  }
  const bool is_grid = input.dim() == 3;
  const bool batched = is_grid || batch_sizes.defined();
  Tensor rows = is_grid && batch_first ? transpose(input, 0, 1) : input;
  Dims counts = batch_sizes.defined() ? packed_counts(kind, batch_sizes, input) : Dims();
  for (Int i = 0; !batch_sizes.defined() && i < rows.size(0); ++i) {
    counts.push_back(is_grid ? rows.size(1) : 1);
  }
  require(!counts.empty(), "{}: the sequence has no steps", kind.name);
  rows = is_grid ? flatten(rows, 0, 1) : rows;

  cells[0].check_for(rows);
  const Int count = layers * directions;
  const Dims leading = batched ? Dims{count, counts[0]} : Dims{count};
  std::vector<Tensors> states;
  for (const Tensor& state : first_states(cells[0], given_state, leading)) {
    states.push_back(unbind(batched ? state : unsqueeze(state, 1), 0));
  }
  for (Int layer = 0; layer < layers; ++layer) {
    rows = layer > 0 ? nn::functional::dropout(rows, dropout) : rows;
    Tensors outputs;
    for (Int at = layer * directions; at < (layer + 1) * directions; ++at) {
      const Cell& cell = cells[at];
      cell.check_for(rows);
      Tensors state;
      for (const Tensors& all : states) {
        state.push_back(all[at]);
      }
      state = first_states(cell, state, {counts[0]});
      outputs.push_back(sweep(cell, rows, counts, !outputs.empty(), state));
      for (std::size_t k = 0; k < state.size(); ++k) {
        states[k][at] = state[k];
      }
    }
    rows = bidirectional ? cat(outputs, 1) : outputs[0];
  }

  rows = is_grid ? unflatten(rows, 0, {static_cast<Int>(counts.size()), counts[0]}) : rows;
  Tensors results{is_grid && batch_first ? transpose(rows, 0, 1) : rows};
  for (const Tensors& all : states) {
    results.push_back(batched ? stack(all) : cat(all));
  }
  return results;
}

Tensors run_cell(const std::string& mode, const Tensor& input, const Tensors& given_state,
                 const Tensor& weight_ih, const Tensor& weight_hh, const Tensor& bias_ih,
                 const Tensor& bias_hh) {
  const Cell cell{kind_named(mode), weight_ih, weight_hh, bias_ih, bias_hh, {}};
  if (input.dim() != 1 && input.dim() != 2) {
    throw std::invalid_argument(fmt::format("{}Cell: the input must have 1 or 2 dimensions, not {}",
                                            cell.kind.name, input.dim()));
  }
  cell.check_for(input);
  const bool batched = input.dim() == 2;
  Tensors state = first_states(cell, given_state, batched ? Dims{input.size(0)} : Dims());
  for (Tensor& each : state) {
    each = batched ? each : unsqueeze(each, 0);
  }
  state = cell.step(cell.input_gates(batched ? input : unsqueeze(input, 0)), state, t(weight_hh));
  for (Tensor& each : state) {
    each = batched ? each : squeeze(each, 0);
  }
  return state;
}

const Definitions kDefinitions([] {
  define(
      "_recurrent(str mode, Tensor input, Tensor[] state, Tensor[] weights, int num_layers, "
      "bool bias, bool bidirectional, float dropout=0.0, bool batch_first=False, "
      "Tensor? batch_sizes=None) -> Tensor[]",
      "The output and the last states of an RNN, an LSTM or a GRU. An empty `state` is zeros.")
      .composite(run_layers)
      .autocast(Precision::low);

  define(
      "_recurrent_cell(str mode, Tensor input, Tensor[] state, Tensor weight_ih, Tensor weight_hh, "
      "Tensor? bias_ih=None, Tensor? bias_hh=None) -> Tensor[]",
      "The next states of a recurrent cell. An empty `state` is zeros.")
      .composite(run_cell)
      .autocast(Precision::low);
});

}  // namespace
}  // namespace hr::ops
