/// Which values of a graph may share memory, and when that memory is written and read.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tensor_engine/graph/graph.h"

namespace hr::graph::passes {

bool holds_tensor(const Node& node);
bool calls_any(const Node& node, std::initializer_list<std::string_view> names);

/// Whether it is a call whose value is its first argument, which it has changed.
bool overwrites(const Node& node);

/// Whether it is a call whose value surely shares memory with no earlier one.
bool is_fresh(const Node& node);

/// Whether it is a dropout that is off, whose value is its input.
bool is_idle_dropout(const Node& node);

/// The graph as it was when this was made. When in doubt, two values share.
class Aliases {
 public:
  explicit Aliases(const Graph& graph);

  /// What holds for all the values that may share with one. Times count nodes.
  struct Memory {
    /// An input or a constant has it, so it outlasts a run.
    bool lasts = false;
    bool is_returned = false;
    std::size_t last_use = 0;
    std::vector<std::size_t> writes;
  };

  const Memory& memory(const Node& node) const { return memories_[root(node)]; }
  bool may_share(const Node& a, const Node& b) const { return root(a) == root(b); }
  std::size_t time(const Node& node) const { return times_.at(&node); }
  bool is_written(const Node& node) const { return !memory(node).writes.empty(); }
  bool is_written_later(const Node& node) const;

  /// Whether `node` would read the same if it ran in the place of `later`.
  bool may_run_at(const Node& node, const Node& later) const;

  /// The tensor of a constant that nothing writes to, or else an undefined one.
  Tensor fixed_tensor(const Term& term) const;

  /// Tells it of an edit: two values now share, or a new node has the place of an old one.
  void join(const Node& a, const Node& b);
  void replace(const Node& old, const Node& added) { times_[&added] = time(old); }

 private:
  std::size_t root(const Node& node) const;

  std::unordered_map<const Node*, std::size_t> times_;

  /// By time: a forest, whose roots have the memories.
  mutable std::vector<std::size_t> parents_;
  std::vector<Memory> memories_;
};

}  // namespace hr::graph::passes
