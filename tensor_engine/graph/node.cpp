/// A node's arguments and users, and what is known of its effects.
#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/graph/graph.h"

namespace hr::graph {
namespace {

void for_each_input(const std::vector<Term>& arguments, const Node::Keywords& keywords,
                    const std::function<void(Node&)>& visit) {
  for (const Term& argument : arguments) {
    for_each_node(argument, visit);
  }
  for (const auto& [keyword, argument] : keywords) {
    for_each_node(argument, visit);
  }
}

/// Null unless `node` is a call with such an argument.
const Term* find_argument(const Node& node, std::string_view parameter) {
  const int number = node.kind == Kind::call && node.op != nullptr ? node.op->find(parameter) : -1;
  return number >= 0 && number < std::ssize(node.arguments()) ? &node.arguments()[number] : nullptr;
}

/// Whether there is such an argument, and it may be other than None, false or zero.
bool is_set(const Node& node, std::string_view parameter) {
  const Term* argument = find_argument(node, parameter);
  return argument != nullptr && !argument->is_none() && *argument != Term(false) &&
         *argument != Term(0) && *argument != Term(0.0);
}

}  // namespace

const Term& Node::argument(std::string_view parameter) const {
  const Term* found = find_argument(*this, parameter);
  if (found == nullptr) {
    throw std::out_of_range(fmt::format("%{} has no argument {}", name_, quote(parameter)));
  }
  return *found;
}

void Node::set_argument(std::string_view parameter, Term value) {
  const auto number = static_cast<std::size_t>(&argument(parameter) - arguments_.data());
  std::vector<Term> changed = arguments_;
  changed[number] = std::move(value);
  set_arguments(std::move(changed), keywords_);
}

void Node::set_arguments(std::vector<Term> arguments, Keywords keywords) {
  if (erased_) {
    throw std::invalid_argument(fmt::format("%{} has been erased", name_));
  }
  for_each_input(arguments, keywords, [this](const Node& input) {
    if (input.erased_ || input.graph_ != graph_) {
      throw std::invalid_argument(
          fmt::format("%{} cannot be an argument: it {}", input.name_,
                      input.erased_ ? "has been erased" : "is another graph's"));
    }
  });
  for (Node* input : inputs()) {
    std::erase(input->users_, this);
  }
  arguments_ = std::move(arguments);
  keywords_ = std::move(keywords);
  for_each_input(arguments_, keywords_, [this](Node& input) {
    if (input.users_.empty() || input.users_.back() != this) {
      input.users_.push_back(this);
    }
  });
}

std::vector<Node*> Node::inputs() const {
  std::vector<Node*> found;
  std::unordered_set<const Node*> seen;
  for_each_input(arguments_, keywords_, [&](Node& input) {
    if (seen.insert(&input).second) {
      found.push_back(&input);
    }
  });
  return found;
}

void Node::replace_input(Node& old, const Term& replacement) {
  const auto change = [&](Node& input) { return &input == &old ? replacement : Term(&input); };
  std::vector<Term> arguments = arguments_;
  Keywords keywords = keywords_;
  for (Term& argument : arguments) {
    argument = map_nodes(argument, change);
  }
  for (auto& [keyword, argument] : keywords) {
    argument = map_nodes(argument, change);
  }
  set_arguments(std::move(arguments), std::move(keywords));
}

std::vector<Node*> Node::replace_uses(const Term& replacement) {
  // It may be an argument of one of the users, which is about to be overwritten.
  const Term kept = replacement;  // NOLINT(performance-unnecessary-copy-initialization)
  std::vector<Node*> changed = users_;
  std::erase(changed, kept.node());
  for (Node* user : changed) {
    user->replace_input(*this, kept);
  }
  return changed;
}

bool Node::is_random() const {
  if (kind != Kind::call || op == nullptr) {
    return false;
  }
  const bool drops = is_set(*this, "dropout") || is_set(*this, "dropout_p");
  const bool trains = is_set(*this, "training") && op->find("running_mean") < 0;
  return op->find("generator") >= 0 || op->name == "nn.gumbel_softmax" || drops || trains;
}

std::vector<Node*> Node::written() const {
  std::vector<Node*> found;
  const auto add = [&](const Term* argument) {
    if (argument != nullptr && argument->node() != nullptr) {
      found.push_back(argument->node());
    }
  };
  if (kind == Kind::call && !arguments_.empty() && (in_place || is_set(*this, "inplace"))) {
    add(arguments_.data());
  }
  if (is_set(*this, "training") || is_set(*this, "use_input_stats")) {
    add(find_argument(*this, "running_mean"));
    add(find_argument(*this, "running_var"));
  }
  if (is_set(*this, "max_norm")) {
    add(find_argument(*this, "weight"));
  }
  return found;
}

bool Node::has_effect() const {
  return kind == Kind::input || kind == Kind::output ||
         (kind == Kind::builtin && builtin >= Builtin::expect_length) || is_random() ||
         !written().empty();
}

Node* surviving(Node* node) {
  while (node != nullptr && node->erased()) {
    node = node->next();
  }
  return node;
}

}  // namespace hr::graph
