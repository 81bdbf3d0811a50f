#include "tensor_engine/graph/interpreter.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <typeinfo>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/graph/evaluate.h"

namespace hr::graph {
namespace {

/// The values of one run, by the numbers of their nodes.
using Values = std::vector<Term>;
using Numbers = std::unordered_map<const Node*, std::size_t>;

bool holds_tensor(const Node& node) {
  return node.kind >= Kind::parameter && node.kind <= Kind::constant;
}

/// An argument, with its nodes looked up once.
class Source {
 public:
  Source(const Term& term, const Numbers& numbers) : term_(&term) {
    if (const Node* node = term.node()) {
      if (holds_tensor(*node)) {
        tensor_ = node->tensor;
      } else {
        number_ = numbers.at(node);
      }
    } else if (const auto* group = term.get_if<Group>()) {
      for (const Term& item : group->items) {
        parts_.emplace_back(item, numbers);
      }
    }
  }

  bool is_fixed() const { return !number_ && std::ranges::all_of(parts_, &Source::is_fixed); }

  /// It uses `scratch` if the value has to be put together.
  const Term& read(const Values& values, Term& scratch) const {
    if (number_) {
      return values[*number_];
    }
    if (parts_.empty()) {
      return tensor_.is_none() ? *term_ : tensor_;
    }
    const Group& written = *term_->get_if<Group>();
    Group group{written.kind, {}, written.type};
    group.items.reserve(parts_.size());
    for (const Source& part : parts_) {
      group.items.push_back(part.read(values, scratch));
    }
    return scratch = std::move(group);
  }

 private:
  const Term* term_;
  Term tensor_;
  std::optional<std::size_t> number_;
  std::vector<Source> parts_;
};

struct Instruction {
  Instruction(const Node& source, const Numbers& numbers) : node(&source) {
    for (const Term& argument : source.arguments()) {
      const std::size_t i = sources.size();
      sources.emplace_back(argument, numbers);
      if (source.kind != Kind::call) {
        continue;
      }
      // A tensor that is read as a number may change between runs.
      const dispatch::Parameter& parameter = source.op->parameters[i];
      bool has_nodes = false;
      for_each_node(argument, [&](const Node& /*node*/) { has_nodes = true; });
      const bool holds_tensors = parameter.is_tensor() || parameter.type == dispatch::Type::tensors;
      if (!has_nodes || (holds_tensors && sources[i].is_fixed())) {
        Term scratch;
        fixed[i] = kept.emplace_back(argument_of(parameter, sources[i].read({}, scratch))).get();
      } else {
        varying.push_back(i);
      }
    }
  }

  Term call(const Values& values) const {
    std::array<const void*, dispatch::kMaxParameters> arguments = fixed;
    std::vector<std::shared_ptr<const void>> made;
    for (const std::size_t i : varying) {
      const dispatch::Parameter& parameter = node->op->parameters[i];
      Term scratch;
      const Term& value = sources[i].read(values, scratch);
      const auto* tensor = parameter.is_tensor() ? value.get_if<Tensor>() : nullptr;
      arguments[i] =
          tensor != nullptr ? tensor : made.emplace_back(argument_of(parameter, value)).get();
    }
    return invoke(*node, arguments.data());
  }

  Term run(const Values& values) const {
    if (node->kind == Kind::call) {
      return call(values);
    }
    Term first;
    Term second;
    if (node->kind == Kind::builtin) {
      return compute(node->builtin, sources[0].read(values, first),
                     sources[1].read(values, second));
    }
    return sources[0].read(values, first);
  }

  const Node* node;
  std::vector<Source> sources;

  /// Of a call: the arguments that are the same in every run, and the numbers of the others.
  std::array<const void*, dispatch::kMaxParameters> fixed{};
  std::vector<std::shared_ptr<const void>> kept;
  std::vector<std::size_t> varying;

  /// The values that nothing needs after this.
  std::vector<std::size_t> freed;
};

[[noreturn]] void rethrow_at(const Node& node, const std::exception& error) {
  const std::string text =
      fmt::format("{} (at %{}{})", error.what(), node.name(),
                  node.module_path.empty() ? "" : " in the module " + quote(node.module_path));
  const std::type_info& type = typeid(error);
  if (type == typeid(Error)) {
    throw Error(text);
  }
  if (type == typeid(TypeError)) {
    throw TypeError(text);
  }
  if (type == typeid(std::invalid_argument)) {
    throw std::invalid_argument(text);
  }
  if (type == typeid(std::out_of_range)) {
    throw std::out_of_range(text);
  }
  throw;
}

}  // namespace

struct Interpreter::Program {
  explicit Program(Graph source) : graph(std::move(source)) {
    Numbers numbers;
    std::vector<std::size_t> last_use;
    for (const Node* node : graph.nodes()) {
      const std::size_t number = instructions.size();
      numbers[node] = number;
      last_use.push_back(number);
      instructions.emplace_back(*node, numbers);
      for (const Node* input : node->inputs()) {
        last_use[numbers[input]] = number;
      }
      if (node->kind == Kind::input) {
        inputs.push_back(number);
      }
    }
    for (std::size_t i = 0; i + 1 < last_use.size(); ++i) {
      if (!holds_tensor(*instructions[i].node)) {
        instructions[last_use[i]].freed.push_back(i);
      }
    }
  }

  Values start(std::vector<Term> arguments, const Node::Keywords& keywords) const {
    if (arguments.size() > inputs.size()) {
      throw TypeError(
          fmt::format("the graph takes {} arguments, not {}", inputs.size(), arguments.size()));
    }
    const auto further = std::span(inputs).subspan(arguments.size());
    for (const auto& keyword : keywords) {
      const auto has_it = [&](std::size_t i) {
        return instructions[i].node->target == keyword.first;
      };
      if (std::ranges::none_of(further, has_it)) {
        throw TypeError(std::ranges::any_of(inputs, has_it)
                            ? "the graph was given its input " + quote(keyword.first) + " twice"
                            : "the graph has no input " + quote(keyword.first));
      }
    }
    Values values(instructions.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Node& node = *instructions[inputs[i]].node;
      const auto named =
          std::ranges::find(keywords, node.target, &Node::Keywords::value_type::first);
      Term& value = values[inputs[i]];
      if (i < arguments.size()) {
        value = std::move(arguments[i]);
      } else if (named != keywords.end()) {
        value = named->second;
      } else if (!node.arguments().empty()) {
        value = node.arguments()[0];
      } else {
        throw TypeError(fmt::format("the graph needs its input {}", quote(node.target)));
      }
      node.signature.check(value, node.target.empty() ? node.name() : node.target);
      if (node.signature.kind == Signature::Kind::real) {
        value = value.real();
      }
    }
    return values;
  }

  Graph graph;
  std::vector<Instruction> instructions;
  std::vector<std::size_t> inputs;
};

Interpreter::Interpreter(const Graph& graph) {
  graph.check();
  program_ = std::make_shared<Program>(graph);
}

const Graph& Interpreter::graph() const {
  return program_->graph;
}

Term Interpreter::run(std::vector<Term> arguments, const Node::Keywords& keywords,
                      const Watcher& watcher) const {
  Values values = program_->start(std::move(arguments), keywords);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Instruction& instruction = program_->instructions[i];
    const Node& node = *instruction.node;
    if (node.kind >= Kind::call) {
      try {
        values[i] = instruction.run(values);
      } catch (const std::exception& error) {
        rethrow_at(node, error);
      }
    }
    if (watcher) {
      watcher(node, holds_tensor(node) ? Term(node.tensor) : values[i]);
    }
    for (const std::size_t dead : instruction.freed) {
      values[dead] = {};
    }
  }
  graph().output().signature.check(values.back(), "the result");
  return std::move(values.back());
}

}  // namespace hr::graph
