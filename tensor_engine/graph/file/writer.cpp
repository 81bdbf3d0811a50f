/// A graph as JSON in the metadata of a safetensors file.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/graph/file/file.h"
#include "tensor_engine/graph/file/format.h"
#include "tensor_engine/saving/file.h"

namespace hr::graph {
namespace {

std::string text(std::string_view given) {
  if (!is_utf8(given)) {
    throw TypeError(fmt::format("{} is not UTF-8", quote(given)));
  }
  return safetensors::json_string(given);
}

void append(std::string& list, std::string_view item) {
  list.append(list.empty() ? "" : ",").append(item);
}

class Writer {
 public:
  explicit Writer(const Graph& graph) {
    graph.check();
    const NoGradGuard unrecorded;
    for (const Node* node : graph.nodes()) {
      try {
        append(nodes_, json_of(*node));
      } catch (const TypeError& error) {
        throw TypeError(fmt::format("node %{} cannot be saved: {}", node->name(), error.what()));
      }
      node_numbers_.emplace(node, node_numbers_.size());
    }
    std::string json = fmt::format(R"({{"operators":[{}],"tensors":[{}],"nodes":[{}]}})",
                                   operators_, layouts_, nodes_);
    contents_.metadata.emplace(format::kVersionKey, std::to_string(format::kVersion));
    contents_.metadata.emplace(format::kChecksumKey, format::checksum_of(json, contents_.tensors));
    contents_.metadata.emplace(format::kGraphKey, std::move(json));
  }

  const safetensors::Contents& contents() const { return contents_; }

 private:
  std::size_t number_of(const dispatch::Op& op) {
    const auto [place, is_new] = operator_numbers_.emplace(&op, operator_numbers_.size());
    if (is_new) {
      std::string parts = text(op.name);
      for (const dispatch::Parameter& parameter : op.parameters) {
        append(parts, text(format::spelling_of(parameter)));
      }
      append(operators_, "[" + parts + "]");
    }
    return place->second;
  }

  /// The elements are stored as they lie in memory, so that a view of the loaded tensor is possible
  /// where one of this was.
  std::size_t number_of(const Tensor& tensor, std::string name) {
    const auto [place, is_new] = tensor_numbers_.emplace(tensor.impl().get(), names_.size());
    if (!is_new) {
      return place->second;
    }
    if (tensor.is_sparse()) {
      throw TypeError("its tensor is sparse");
    }
    Dims order(tensor.shape());
    std::iota(order.begin(), order.end(), 0);
    if (!tensor.is_contiguous() && tensor.is_dense()) {
      std::ranges::stable_sort(order, std::greater(), [&](auto dim) { return tensor.stride(dim); });
    }
    Dims back(order);
    for (std::size_t i = 0; i < order.size(); ++i) {
      back[order[i]] = static_cast<std::int64_t>(i);
    }
    Tensor stored = contiguous(permute(to(detached(tensor), Device::cpu()), order));
    const bool paired = stored.dtype() == DType::complex128;
    while (!is_utf8(name) || name == safetensors::kMetadataKey || !names_.insert(name).second) {
      name = fmt::format("{}.{}", printable(name), place->second);
    }
    contents_.tensors.emplace_back(name, paired ? view_as_real(stored) : stored);
    append(layouts_, fmt::format(R"({{"order":{},"complex128":{},"number":{}}})", to_string(back),
                                 paired, tensor.impl()->is_number));
    return place->second;
  }

  static std::string json_of(std::monostate /*none*/) { return "null"; }
  static std::string json_of(bool flag) { return flag ? "true" : "false"; }
  static std::string json_of(std::int64_t number) { return std::to_string(number); }
  static std::string json_of(double number) { return fmt::format(R"(["float","{}"])", number); }
  static std::string json_of(std::complex<double> number) {
    return fmt::format(R"(["complex","{}","{}"])", number.real(), number.imag());
  }
  static std::string json_of(const std::string& given) { return text(given); }
  static std::string json_of(DType dtype) {
    return fmt::format(R"(["dtype","{}"])", name_of(dtype));
  }
  static std::string json_of(Device device) {
    return device.is_cpu() ? R"(["cpu"])" : fmt::format(R"(["cuda",{}])", device.index);
  }
  static std::string json_of(MemoryFormat given) {
    return fmt::format(R"(["memory_format","{}"])",
                       format::kMemoryFormats.at(static_cast<std::size_t>(given)));
  }
  static std::string json_of(const TensorOptions& options) {
    return fmt::format(R"(["options",{},{},{}])", options.dtype ? json_of(*options.dtype) : "null",
                       options.device ? json_of(*options.device) : "null", options.requires_grad);
  }
  static std::string json_of(const Generator& /*generator*/) {
    throw TypeError("it has a Generator of its own");
  }
  static std::string json_of(const std::shared_ptr<const Opaque>& object) {
    throw TypeError("it holds " + object->describe());
  }
  std::string json_of(const Tensor& tensor) {
    return fmt::format(R"(["tensor",{}])", number_of(tensor, "default"));
  }
  std::string json_of(Node* node) { return fmt::format(R"(["node",{}])", node_numbers_.at(node)); }
  std::string json_of(const Group& group) {
    const std::string_view kind = format::kGroups.at(static_cast<std::size_t>(group.kind));
    return "[" + with_terms(text(kind), group.items) + "]";
  }

  std::string with_terms(std::string list, const std::vector<Term>& terms) {
    for (const Term& term : terms) {
      append(list, std::visit([&](const auto& held) { return this->json_of(held); }, term.data()));
    }
    return list;
  }

  std::string json_of(const Node& node) {
    std::string fields = fmt::format(R"("name":{},"kind":"{}","arguments":[{}])", text(node.name()),
                                     name_of(node.kind), with_terms("", node.arguments()));
    const auto add = [&](std::string_view key, const auto& json) {
      fields += fmt::format(R"(,"{}":{})", key, json);
    };
    if (node.kind == Kind::call) {
      add("operator", number_of(*node.op));
    } else if (node.kind == Kind::builtin) {
      add("builtin", text(name_of(node.builtin)));
    } else if (node.kind == Kind::input || node.kind == Kind::output) {
      add("signature", text(to_string(node.signature)));
    } else {
      add("tensor", number_of(node.tensor, node.target.empty() ? node.name() : node.target));
      add("requires_grad", node.kind == Kind::parameter && node.tensor.requires_grad());
    }
    for (const auto& [key, flag] :
         {std::pair("in_place", node.in_place), std::pair("no_grad", node.no_grad)}) {
      if (flag) {
        add(key, true);
      }
    }
    for (const auto& [key, given] :
         {std::pair("target", &node.target), std::pair("module_path", &node.module_path),
          std::pair("module_type", &node.module_type)}) {
      if (!given->empty()) {
        add(key, text(*given));
      }
    }
    if (node.example) {
      add("dtype", text(name_of(node.example->dtype)));
      add("shape", to_string(node.example->shape));
    }
    return "{" + fields + "}";
  }

  safetensors::Contents contents_;
  std::string operators_;
  std::string layouts_;
  std::string nodes_;
  std::set<std::string> names_;
  std::unordered_map<const dispatch::Op*, std::size_t> operator_numbers_;
  std::unordered_map<const TensorImpl*, std::size_t> tensor_numbers_;
  std::unordered_map<const Node*, std::size_t> node_numbers_;
};

}  // namespace

void save(const Graph& graph, const std::string& path) {
  safetensors::write_file(Writer(graph).contents(), path);
}

void save(const Graph& graph, const safetensors::Sink& sink) {
  safetensors::write(Writer(graph).contents(), sink);
}

}  // namespace hr::graph
