/// An ONNX model in the making: nodes, constants, and the protocol buffer that holds them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

#include "tensor_engine/core/scalar.h"
#include "tensor_engine/core/tensor.h"

namespace hr::onnx {

/// The version of the default operator set that translations are written for.
inline constexpr int kOpset = 18;

/// The name of a value. An empty one is an optional input that is left out.
using Wire = std::string;
using Wires = std::vector<Wire>;

using Attribute = std::variant<std::int64_t, double, std::string, Dims, std::vector<double>,
                               std::vector<std::string>, Tensor>;
using Attributes = std::vector<std::pair<std::string, Attribute>>;

/// An input or an output. A dimension has a name if it may vary.
struct Port {
  std::string name;
  DType dtype{};
  std::vector<std::variant<std::int64_t, std::string>> shape;
};

/// Its number in TensorProto.DataType.
std::int64_t code_of(DType dtype);

class Model {
 public:
  /// These throw std::invalid_argument for a name that was given before. Inputs come first.
  Wire add_input(Port port);
  void reserve(const std::string& output_name);
  void add_output(Port port, const Wire& value);

  /// `type` is "Relu", or "domain::Type".
  Wire op(const std::string& type, Wires inputs, Attributes attributes = {});
  Wires op_with_results(const std::string& type, Wires inputs, Attributes attributes,
                        std::size_t count);

  /// The tensor is read when the model is written. It has `name` if that is free.
  Wire constant(const Tensor& tensor, const std::string& name = {});
  Wire number(const Scalar& value, DType dtype);

  /// A vector of int64.
  Wire ints(const Dims& values);
  Wire cast(const Wire& value, DType dtype);

  /// What the names of the next nodes start with.
  void set_scope(std::string scope) { scope_ = std::move(scope); }

  /// A ModelProto with only what the outputs need. Throws Error past protobuf's 2 GiB.
  std::string bytes() const;

 private:
  struct Node {
    std::string type;
    Wires inputs;
    Wires outputs;
    Attributes attributes;
  };

  Wire fresh(const std::string& stem);

  std::string scope_;
  std::unordered_set<std::string> names_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Node> nodes_;
  std::vector<std::pair<Wire, Tensor>> constants_;

  /// Small constants by their dtype, shape and bytes.
  std::map<std::string, Wire> known_;
};

}  // namespace hr::onnx
