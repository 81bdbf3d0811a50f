/// Writes a graph as an ONNX model.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tensor_engine/graph/graph.h"
#include "tensor_engine/graph/onnx/call.h"

namespace hr::onnx {

struct ExportOptions {
  /// For the tensors among the inputs and among the outputs, in order. There may be fewer.
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;

  /// For an input or an output, the axes that may vary and their names.
  std::map<std::string, std::map<Int, std::string>> dynamic_axes;

  /// These come before the built-in ones.
  Translations translations;
};

/// The bytes of the model. The graph is run on copies of the examples, and again with other sizes
/// if an axis is dynamic. Examples that are not tensors become constants. Throws one Error that
/// lists every call that has no translation, and std::invalid_argument for a name that is unknown.
std::string export_model(const graph::Graph& graph, const std::vector<graph::Term>& examples,
                         const graph::Node::Keywords& keywords, const ExportOptions& options);

}  // namespace hr::onnx
