/// Graphs as text.
#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "tensor_engine/graph/graph.h"

namespace hr::graph {
namespace {

/// A call shows by name the arguments that have defaults, and only where they differ from them.
std::string arguments_of(const Node& node) {
  const bool has_schema = node.kind == Kind::call && node.op != nullptr &&
                          node.op->parameters.size() == node.arguments().size();
  std::string text;
  for (std::size_t i = 0; i < node.arguments().size(); ++i) {
    const Term& argument = node.arguments()[i];
    const dispatch::Parameter* parameter = has_schema ? &node.op->parameters[i] : nullptr;
    if (parameter == nullptr || parameter->default_text.empty()) {
      text += ", " + to_string(argument);
    } else if (argument != term_of(parameter->type, parameter->default_value.get())) {
      text += fmt::format(", {}={}", parameter->name, to_string(argument));
    }
  }
  for (const auto& [keyword, argument] : node.keywords()) {
    text += fmt::format(", {}={}", printable(keyword), to_string(argument));
  }
  return text.erase(0, 2);
}

std::string callee_of(const Node& node) {
  if (node.kind == Kind::call && node.op != nullptr) {
    return node.op->name + (node.in_place ? "_" : "");
  }
  if (node.kind == Kind::builtin) {
    return std::string(name_of(node.builtin));
  }
  if (node.kind == Kind::function && node.function) {
    return printable(node.function->describe());
  }
  const bool named = node.kind != Kind::constant;
  return std::string(name_of(node.kind)) + (named ? "[" + printable(node.target) + "]" : "");
}

}  // namespace

std::string_view name_of(Kind kind) {
  static constexpr std::array<std::string_view, 11> kNames{
      "input",  "parameter", "buffer", "constant", "call",    "builtin",
      "output", "attribute", "module", "method",   "function"};
  const auto number = static_cast<std::size_t>(kind);
  return number < kNames.size() ? kNames[number] : "unknown";
}

std::string_view name_of(Builtin builtin) {
  static constexpr std::array<std::string_view, kBuiltinCount> kNames{
      "item",     "size", "add", "sub",           "mul",         "truediv",
      "floordiv", "mod",  "pow", "expect_length", "expect_equal"};
  const auto number = static_cast<std::size_t>(builtin);
  return number < kNames.size() ? kNames[number] : "unknown";
}

std::string to_string(const Node& node) {
  const bool typed = node.signature.kind != Signature::Kind::any;
  if (node.kind == Kind::output) {
    return "return " + arguments_of(node) + (typed ? " : " + to_string(node.signature) : "");
  }
  std::string text = "%" + node.name();
  if (node.example) {
    text += fmt::format(" : {}{}", name_of(node.example->dtype), to_string(node.example->shape));
  } else if (typed) {
    text += " : " + to_string(node.signature);
  }
  text += " = " + callee_of(node);
  if (!node.arguments().empty() || (node.kind >= Kind::call && node.kind != Kind::attribute)) {
    text += "(" + arguments_of(node) + ")";
  }
  text += node.no_grad ? " no_grad" : "";
  if (!node.module_path.empty()) {
    text += fmt::format("  # {} ({})", printable(node.module_path), printable(node.module_type));
  }
  return text;
}

std::string to_string(const Graph& graph) {
  std::string text = "graph:";
  for (const Node* node : graph.nodes()) {
    text += "\n  " + to_string(*node);
  }
  return text;
}

}  // namespace hr::graph
