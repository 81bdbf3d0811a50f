#include "lite/needs.h"

#include <algorithm>
#include <mutex>
#include <optional>

#include "base/error.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/dispatch/table.h"
#include "tensor_engine/graph/file/file.h"
#include "tensor_engine/graph/interpreter.h"

namespace hr::lite {
namespace {

using graph::Builtin;
using graph::Node;
using graph::Term;

std::mutex names_mutex;
std::set<std::string> names;

void note(const dispatch::Op& op) {
  const std::lock_guard lock(names_mutex);
  names.insert(op.name);
}

/// A value for an input, or for an item of one, from what the graph says of it.
Term stand_in(const Node& node, const graph::Signature& type, std::optional<std::int64_t> batch) {
  using Kind = graph::Signature::Kind;
  if (node.example) {
    Dims shape = node.example->shape;
    if (batch && !shape.empty()) {
      shape[0] = *batch;
    }
    const Tensor ones = Tensor::empty(shape, node.example->dtype);
    cpu::fill(ones, 1);
    return ones;
  }
  const auto part = [&](std::size_t i) {
    return type.parts.empty() ? type : type.parts[std::min(i, type.parts.size() - 1)];
  };
  const bool keyed = type.kind == Kind::dict;
  graph::Group group{keyed ? graph::Group::Kind::dict : graph::Group::Kind::list};
  std::int64_t length = -1;
  for (const Node* user : node.users()) {
    if (user->kind != graph::Kind::builtin || user->arguments()[0].node() != &node) {
      continue;
    }
    const Term& key = user->arguments()[1];
    if (user->builtin == Builtin::expect_equal) {
      return key;
    }
    if (user->builtin == Builtin::expect_length) {
      length = key.integer();
    } else if (user->builtin == Builtin::item && keyed) {
      group.items.insert(group.items.end(), {key, stand_in(*user, part(1), batch)});
    } else if (user->builtin == Builtin::item) {
      const auto place = static_cast<std::size_t>(key.integer());
      group.items.resize(std::max(group.items.size(), place + 1));
      group.items[place] = stand_in(*user, part(place), batch);
    }
  }
  if (length < 0) {
    return type.kind == Kind::tensor ? Term(Tensor::empty({0}, DType::float32)) : Term(1);
  }
  // What the graph never reads can be anything, since `run` leaves out the signatures.
  while (keyed && std::ssize(group.items) < 2 * length) {
    group.items.insert(group.items.end(), {-std::ssize(group.items) - 1, Term()});
  }
  group.items.resize(static_cast<std::size_t>(keyed ? 2 * length : length));
  return group;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): its nodes are changed
void run(graph::Graph unchecked, std::optional<std::int64_t> batch) {
  std::vector<Term> inputs;
  for (Node* input : unchecked.inputs()) {
    inputs.push_back(stand_in(*input, std::exchange(input->signature, {}), batch));
  }
  unchecked.output().signature = {};
  graph::Interpreter(unchecked).run(std::move(inputs));
}

}  // namespace

std::set<std::string> operators_for(const std::string& path) {
  dispatch::watch_lookups(note);
  const graph::Graph graph = graph::load(path);
  for (const Node* node : graph.nodes()) {
    if (node->kind == graph::Kind::call) {
      note(*node->op);
    }
  }
  run(graph, std::nullopt);
  // Composites take other ways for one sample, and kernels for many.
  for (const std::int64_t batch : {1, 2, 17}) {
    try {
      run(graph, batch);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it may have no batch
    }
  }
  const std::lock_guard lock(names_mutex);
  return names;
}

}  // namespace hr::lite
