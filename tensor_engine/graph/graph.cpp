#include "tensor_engine/graph/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/graph/tensors.h"

namespace hr::graph {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

std::string identifier_of(std::string_view text) {
  std::string name(text.empty() || is_digit(text[0]) ? "_" : "");
  for (const char c : text) {
    name += is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ? c : '_';
  }
  return name;
}

/// "relu" of "relu_2".
std::string stem_of(const std::string& name) {
  const std::size_t end = name.find_last_not_of("0123456789");
  return end > 0 && end + 1 < name.size() && name[end] == '_' ? name.substr(0, end) : name;
}

std::string name_for(const Step& step) {
  if (step.kind == Kind::call && step.op != nullptr) {
    return step.op->name.substr(step.op->name.find('.') + 1) + (step.in_place ? "_" : "");
  }
  if (step.kind == Kind::builtin) {
    return std::string(name_of(step.builtin));
  }
  return step.target.empty() ? std::string(name_of(step.kind)) : step.target;
}

}  // namespace

Graph::Graph() = default;

Graph::Graph(const Graph& other) {
  // The arguments come second, since an edit may have left a use before its node.
  std::unordered_map<const Node*, Node*> copies;
  for (const Node* node : other.nodes()) {
    copies[node] = add(*node, {}, {}, node->name_);
  }
  const auto copy_of = [&](const Node& node) { return Term(copies.at(&node)); };
  for (const Node* node : other.nodes()) {
    std::vector<Term> arguments;
    Node::Keywords keywords;
    arguments.reserve(node->arguments_.size());
    for (const Term& argument : node->arguments_) {
      arguments.push_back(map_nodes(argument, copy_of));
    }
    for (const auto& [keyword, argument] : node->keywords_) {
      keywords.emplace_back(keyword, map_nodes(argument, copy_of));
    }
    copies[node]->set_arguments(std::move(arguments), std::move(keywords));
  }
}

Graph::Graph(Graph&& other) noexcept {
  swap(other);
}

Graph& Graph::operator=(Graph other) noexcept {
  swap(other);
  return *this;
}

Graph::~Graph() = default;

void Graph::swap(Graph& other) noexcept {
  std::swap(owned_, other.owned_);
  std::swap(names_, other.names_);
  std::swap(first_, other.first_);
  std::swap(last_, other.last_);
  std::swap(before_, other.before_);
  std::swap(size_, other.size_);
  for (Graph* graph : {this, &other}) {
    for (const auto& node : graph->owned_) {
      node->graph_ = graph;
    }
  }
}

std::vector<Node*> Graph::nodes() const {
  std::vector<Node*> all;
  all.reserve(size_);
  for (Node* node = first_; node != nullptr; node = node->next_) {
    all.push_back(node);
  }
  return all;
}

std::vector<Node*> Graph::inputs() const {
  std::vector<Node*> found = nodes();
  std::erase_if(found, [](const Node* node) { return node->kind != Kind::input; });
  return found;
}

Node& Graph::output() const {
  if (last_ == nullptr || last_->kind != Kind::output) {
    throw Error("the graph does not end with an output");
  }
  return *last_;
}

void Graph::insert_before(Node* node) {
  node = surviving(node);
  if (node != nullptr) {
    require_own(*node);
  }
  before_ = node;
}

Node* Graph::add(Step step, std::vector<Term> arguments, Node::Keywords keywords,
                 std::string_view name) {
  const std::string wanted = name.empty() ? name_for(step) : std::string(name);
  std::unique_ptr<Node> made(new Node(*this, std::move(step)));
  made->set_arguments(std::move(arguments), std::move(keywords));
  Node& node = *owned_.emplace_back(std::move(made));
  rename(node, wanted);
  link(node, before_);
  return &node;
}

Node* Graph::add_input(std::string keyword, Signature signature) {
  return add(
      {.kind = Kind::input, .target = std::move(keyword), .signature = std::move(signature)});
}

Node* Graph::add_constant(Tensor tensor) {
  if (!tensor.defined()) {
    throw TypeError("a constant is an undefined tensor");
  }
  Example example{tensor.dtype(), tensor.shape()};
  return add({.kind = Kind::constant, .tensor = std::move(tensor), .example = std::move(example)});
}

Node* Graph::add_builtin(Builtin builtin, std::vector<Term> arguments) {
  return add({.kind = Kind::builtin, .builtin = builtin}, std::move(arguments));
}

Node* Graph::add_output(Term result, Signature signature) {
  return add({.kind = Kind::output, .signature = std::move(signature)}, {std::move(result)});
}

Node* Graph::add_call(const dispatch::Op& op, std::vector<Term> arguments,
                      const Node::Keywords& keywords, const Node* like) {
  const std::size_t given = arguments.size();
  if (given > op.parameters.size()) {
    throw TypeError(
        fmt::format("{} takes {} arguments, not {}", op.name, op.parameters.size(), given));
  }
  for (const auto& [keyword, value] : keywords) {
    if (op.find(keyword) < static_cast<int>(given)) {
      throw TypeError(fmt::format("{} has no further parameter {}", op.name, quote(keyword)));
    }
  }
  for (const dispatch::Parameter& parameter : std::span(op.parameters).subspan(given)) {
    const auto named =
        std::ranges::find(keywords, parameter.name, &Node::Keywords::value_type::first);
    if (named == keywords.end() && parameter.default_text.empty()) {
      throw TypeError(fmt::format("{} needs the argument '{}'", op.name, parameter.name));
    }
    arguments.push_back(named != keywords.end()
                            ? named->second
                            : term_of(parameter.type, parameter.default_value.get()));
  }
  for (Term& argument : arguments) {
    argument = map_tensors(argument, "", [&](const Tensor& x, auto&) { return add_constant(x); });
  }
  Step step{.op = &op, .in_place = !op.functional};
  if (like != nullptr) {
    step.no_grad = like->no_grad;
    step.module_path = like->module_path;
    step.module_type = like->module_type;
  }
  return add(std::move(step), std::move(arguments));
}

void Graph::rename(Node& node, std::string_view name) {
  require_own(node);
  std::string unique = identifier_of(name);
  if (unique != node.name_ && names_.contains(unique)) {
    const std::string stem = stem_of(unique);
    std::size_t& suffix = names_[names_.contains(stem) ? stem : unique];
    while (names_.contains(unique)) {
      unique = fmt::format("{}_{}", stem, ++suffix);
    }
  }
  names_.try_emplace(unique);
  node.name_ = std::move(unique);
}

void Graph::move(Node& node, Node* place) {
  require_own(node);
  if (place != nullptr) {
    require_own(*place);
  }
  if (place != &node) {
    unlink(node);
    link(node, place);
  }
}

void Graph::erase(Node& node) {
  require_own(node);
  if (!node.users_.empty()) {
    throw Error(fmt::format("%{} cannot be erased, since %{} still uses it", node.name_,
                            node.users_[0]->name_));
  }
  node.set_arguments({});
  unlink(node);
  node.erased_ = true;
  node.tensor = {};
}

bool Graph::erase_dead_nodes(const std::function<bool(const Node&)>& has_effect) {
  const std::size_t before = size_;
  const std::vector<Node*> all = nodes();
  for (std::size_t i = all.size(); i-- > 0;) {
    if (all[i]->users_.empty() && !has_effect(*all[i])) {
      erase(*all[i]);
    }
  }
  return size_ != before;
}

void Graph::link(Node& node, Node* place) {
  node.next_ = place;
  node.previous_ = place != nullptr ? place->previous_ : last_;
  (node.previous_ != nullptr ? node.previous_->next_ : first_) = &node;
  (place != nullptr ? place->previous_ : last_) = &node;
  ++size_;
}

void Graph::unlink(Node& node) {
  (node.previous_ != nullptr ? node.previous_->next_ : first_) = node.next_;
  (node.next_ != nullptr ? node.next_->previous_ : last_) = node.previous_;
  before_ = before_ == &node ? node.next_ : before_;
  --size_;
}

void Graph::require_own(const Node& node) const {
  if (node.graph_ != this || node.erased_) {
    throw std::invalid_argument(
        fmt::format("%{} {}", node.name_, node.erased_ ? "has been erased" : "is another graph's"));
  }
}

}  // namespace hr::graph
