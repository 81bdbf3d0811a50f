/// The field numbers are those of onnx.proto.
#include "tensor_engine/graph/onnx/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/protobuf.h"
#include "base/text.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/layout.h"

namespace hr::onnx {
namespace {

constexpr int kIrVersion = 8;
constexpr std::size_t kLargestModel = (std::size_t{1} << 31) - (std::size_t{1} << 24);

std::string_view bytes_of(const Tensor& packed) {
  return {reinterpret_cast<const char*>(packed.raw_data()), packed.nbytes()};
}

Proto tensor_proto(const Tensor& tensor, const std::string& name) {
  Proto proto;
  for (const std::int64_t size : tensor.shape()) {
    proto.integer(1, size);
  }
  const Tensor packed = contiguous(to(detached(tensor), Device::cpu()));
  proto.integer(2, code_of(tensor.dtype())).text(8, name).text(9, bytes_of(packed));
  return proto;
}

/// Writes the value, and gives its AttributeType.
struct AttributeWriter {
  int operator()(double number) const { return proto.float32(2, static_cast<float>(number)), 1; }
  int operator()(std::int64_t number) const { return proto.integer(3, number), 2; }
  int operator()(const std::string& text) const { return proto.text(4, text), 3; }
  int operator()(const Tensor& tensor) const {
    return proto.message(5, tensor_proto(tensor, "")), 4;
  }
  int operator()(const std::vector<double>& numbers) const {
    std::ranges::for_each(numbers, [&](double x) { proto.float32(7, static_cast<float>(x)); });
    return 6;
  }
  int operator()(const Dims& numbers) const {
    std::ranges::for_each(numbers, [&](std::int64_t x) { proto.integer(8, x); });
    return 7;
  }
  int operator()(const std::vector<std::string>& texts) const {
    std::ranges::for_each(texts, [&](const std::string& text) { proto.text(9, text); });
    return 8;
  }

  Proto& proto;
};

Proto attribute_proto(const std::string& name, const Attribute& value) {
  Proto proto;
  proto.text(1, name);
  proto.integer(20, std::visit(AttributeWriter{proto}, value));
  return proto;
}

Proto port_proto(const Port& port) {
  Proto shape;
  for (const auto& size : port.shape) {
    const auto* name = std::get_if<std::string>(&size);
    shape.message(1, name != nullptr ? Proto().text(2, *name)
                                     : Proto().integer(1, std::get<std::int64_t>(size)));
  }
  const Proto tensor = Proto().integer(1, code_of(port.dtype)).message(2, shape);
  return Proto().text(1, port.name).message(2, Proto().message(1, tensor));
}

/// The domain and the bare type.
std::pair<std::string, std::string> parts_of(const std::string& type) {
  const std::size_t colons = type.find("::");
  if (colons == std::string::npos) {
    return {"", type};
  }
  const std::string domain = type.substr(0, colons);
  return {domain == "onnx" ? "" : domain, type.substr(colons + 2)};
}

}  // namespace

std::int64_t code_of(DType dtype) {
  static constexpr std::array<int, kDTypeCount> kCodes{9, 2,  3,  5,  6, 7,  10, 16,
                                                       1, 11, 14, 15, 4, 12, 13};
  return kCodes.at(static_cast<std::size_t>(dtype));
}

void Model::reserve(const std::string& output_name) {
  if (output_name.empty() || !names_.insert(output_name).second) {
    throw std::invalid_argument(fmt::format(
        "each input and output needs a name of its own, and {} is not one", quote(output_name)));
  }
}

Wire Model::add_input(Port port) {
  reserve(port.name);
  return inputs_.emplace_back(std::move(port)).name;
}

void Model::add_output(Port port, const Wire& value) {
  nodes_.push_back({"Identity", {value}, {port.name}});
  outputs_.push_back(std::move(port));
}

Wire Model::fresh(const std::string& stem) {
  Wire name = stem;
  for (std::size_t suffix = names_.size(); !names_.insert(name).second; ++suffix) {
    name = fmt::format("{}_{}", stem, suffix);
  }
  return name;
}

Wire Model::op(const std::string& type, Wires inputs, Attributes attributes) {
  return op_with_results(type, std::move(inputs), std::move(attributes), 1)[0];
}

Wires Model::op_with_results(const std::string& type, Wires inputs, Attributes attributes,
                             std::size_t count) {
  Wires outputs(count);
  std::ranges::generate(outputs, [&] { return fresh(scope_ + "/" + parts_of(type).second); });
  while (!inputs.empty() && inputs.back().empty()) {
    inputs.pop_back();
  }
  nodes_.push_back({type, std::move(inputs), outputs, std::move(attributes)});
  return outputs;
}

Wire Model::constant(const Tensor& tensor, const std::string& name) {
  Wire* known = nullptr;
  if (name.empty() && tensor.numel() <= 8 && tensor.is_contiguous() && tensor.device().is_cpu()) {
    known = &known_[fmt::format("{}{}{}", name_of(tensor.dtype()), to_string(tensor.shape()),
                                bytes_of(tensor))];
    if (!known->empty()) {
      return *known;
    }
  }
  Wire wire = fresh(name.empty() ? "constant" : name);
  constants_.emplace_back(wire, tensor);
  if (known != nullptr) {
    *known = wire;
  }
  return wire;
}

Wire Model::number(const Scalar& value, DType dtype) {
  return constant(to(number_tensor(value), dtype));
}

Wire Model::ints(const Dims& values) {
  const Tensor tensor = Tensor::empty({std::ssize(values)}, DType::int64);
  std::ranges::copy(values, tensor.data<std::int64_t>());
  return constant(tensor);
}

Wire Model::cast(const Wire& value, DType dtype) {
  return op("Cast", {value}, {{"to", code_of(dtype)}});
}

std::string Model::bytes() const {
  std::unordered_set<std::string_view> needed;
  for (const Port& output : outputs_) {
    needed.insert(output.name);
  }
  std::vector<const Node*> kept;
  for (const Node& node : std::views::reverse(nodes_)) {
    if (std::ranges::any_of(node.outputs,
                            [&](const Wire& wire) { return needed.contains(wire); })) {
      needed.insert(node.inputs.begin(), node.inputs.end());
      kept.push_back(&node);
    }
  }

  Proto graph;
  std::set<std::string> domains{""};
  for (const Node* node : std::views::reverse(kept)) {
    Proto proto;
    std::ranges::for_each(node->inputs, [&](const Wire& wire) { proto.text(1, wire); });
    std::ranges::for_each(node->outputs, [&](const Wire& wire) { proto.text(2, wire); });
    const auto [domain, type] = parts_of(node->type);
    proto.text(3, node->outputs[0]).text(4, type);
    for (const auto& [name, value] : node->attributes) {
      proto.message(5, attribute_proto(name, value));
    }
    graph.message(1, proto.text(7, *domains.insert(domain).first));
  }
  graph.text(2, "main_graph");
  for (const auto& [name, tensor] : constants_) {
    if (!needed.contains(name)) {
      continue;
    }
    if (tensor.nbytes() + graph.bytes().size() > kLargestModel) {
      throw Error("the weights take 2 GiB or more, which one ONNX file cannot hold");
    }
    graph.message(5, tensor_proto(tensor, name));
  }
  std::ranges::for_each(inputs_, [&](const Port& port) { graph.message(11, port_proto(port)); });
  std::ranges::for_each(outputs_, [&](const Port& port) { graph.message(12, port_proto(port)); });

  Proto model;
  model.integer(1, kIrVersion).text(2, "headrace").message(7, graph);
  for (const std::string& domain : domains) {
    model.message(8, Proto().text(1, domain).integer(2, domain.empty() ? kOpset : 1));
  }
  return model.bytes();
}

}  // namespace hr::onnx
