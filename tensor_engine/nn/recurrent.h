/// Recurrent layers, and their single steps.
#pragma once

#include <cstdint>
#include <string>

#include "tensor_engine/nn/module.h"

namespace hr::nn {

/// Only an LSTM has `c`. An empty state stands for zeros.
struct RecurrentState {
  Tensor h;
  Tensor c;
};

struct RecurrentOptions {
  std::int64_t num_layers = 1;

  /// Only for an RNN, which may have "relu".
  std::string nonlinearity = "tanh";
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;
  bool bidirectional = false;

  /// Only for an LSTM.
  std::int64_t proj_size = 0;
};

/// The base of RNN, LSTM and GRU. In a Sequential it starts from zeros, and gives its output.
class Recurrent : public Module {
 public:
  struct Result {
    Tensor output;
    RecurrentState state;
  };

  Result operator()(const Tensor& input, const RecurrentState& state = {});
  Tensor forward(const Tensor& input) override;

  /// In the order of `named_parameters`.
  Tensors weights;

 protected:
  Recurrent(const std::string& kind, std::int64_t input_size, std::int64_t hidden_size,
            RecurrentOptions options);

 private:
  Tensors run(const Tensor& input, const RecurrentState& state) const;

  std::string mode_;
  RecurrentOptions options_;
};

/// Elman's network, with tanh or ReLU.
struct RNN : Recurrent {
  RNN(std::int64_t input_size, std::int64_t hidden_size, const RecurrentOptions& options = {})
      : Recurrent("RNN", input_size, hidden_size, options) {}
};

/// Long short-term memory.
struct LSTM : Recurrent {
  LSTM(std::int64_t input_size, std::int64_t hidden_size, const RecurrentOptions& options = {})
      : Recurrent("LSTM", input_size, hidden_size, options) {}
};

/// Gated recurrent units.
struct GRU : Recurrent {
  GRU(std::int64_t input_size, std::int64_t hidden_size, const RecurrentOptions& options = {})
      : Recurrent("GRU", input_size, hidden_size, options) {}
};

struct CellOptions {
  bool bias = true;

  /// Only for an RNNCell, which may have "relu".
  std::string nonlinearity = "tanh";
};

/// The base of the three cells.
class RecurrentCell : public Module {
 public:
  RecurrentState operator()(const Tensor& input, const RecurrentState& state = {});

  Tensor weight_ih;
  Tensor weight_hh;
  Tensor bias_ih;
  Tensor bias_hh;

 protected:
  RecurrentCell(const std::string& kind, std::int64_t input_size, std::int64_t hidden_size,
                const CellOptions& options);

 private:
  std::string mode_;
};

/// One step of one layer of an RNN.
struct RNNCell : RecurrentCell {
  RNNCell(std::int64_t input_size, std::int64_t hidden_size, const CellOptions& options = {})
      : RecurrentCell("RNN", input_size, hidden_size, options) {}
};

/// One step of one layer of an LSTM.
struct LSTMCell : RecurrentCell {
  LSTMCell(std::int64_t input_size, std::int64_t hidden_size, const CellOptions& options = {})
      : RecurrentCell("LSTM", input_size, hidden_size, options) {}
};

/// One step of one layer of a GRU.
struct GRUCell : RecurrentCell {
  GRUCell(std::int64_t input_size, std::int64_t hidden_size, const CellOptions& options = {})
      : RecurrentCell("GRU", input_size, hidden_size, options) {}
};

}  // namespace hr::nn
