/// The one form of a captured program: a list of nodes that run in order.
///
/// Note [Graphs]
/// Each node has one value, and its arguments are terms that may name the values of earlier nodes.
/// Tensors alias as they do outside a graph: the value of a view shares its argument's memory, and
/// a call in place writes to its first argument and has that tensor as its value. So order matters
/// beyond the uses: a write through a view changes what later readers of the base see.
///
/// A call has one argument for each parameter of its schema. A Tensor is a node or None; an Operand
/// or a Scalar is a number or a node; `int[]`, `Tensor[]` and `str[]` are lists, whose items may be
/// nodes; Options is a TensorOptions. A tensor is never an argument itself: a constant node holds
/// it. An operator with several results has a tuple or a list as its value, which `item` reads.
/// Where a number is wanted, the value of a node may be a tensor of one element.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tensor_engine/dispatch/op.h"
#include "tensor_engine/graph/signature.h"
#include "tensor_engine/graph/term.h"

namespace hr::graph {

class Graph;

enum class Kind : std::uint8_t {
  input,      // `target` is its keyword; its one argument, if it has one, is its default
  parameter,  // `target` is its name in the module, and `tensor` is the module's own
  buffer,     // the same
  constant,   // `tensor`
  call,       // `op`, perhaps `in_place`
  builtin,    // `builtin`
  output,     // the last node; its one argument is the result, which may be nested

  // Only their maker can run these.
  attribute,  // `target` is a path
  module,     // the same
  method,     // `target` is its name
  function,   // `function`
};

/// What a graph does beside calling operators. The arithmetic is Python's, on ints and floats.
enum class Builtin : std::uint8_t {
  item,  // (list, tuple or dict, index or key)
  size,  // (tensor, dim)
  add,   // (a, b), as are the next ones
  sub,
  mul,
  truediv,
  floordiv,
  mod,
  pow,

  // These have no value. They throw where a run would leave the path that was recorded.
  expect_length,  // (list, tuple or dict, length)
  expect_equal,   // (value, constant)
};
inline constexpr int kBuiltinCount = 11;

std::string_view name_of(Kind kind);
std::string_view name_of(Builtin builtin);

/// What a tensor was when the graph was recorded.
struct Example {
  DType dtype{};
  Dims shape;
};

/// The part of a node that refers to no other, and so may be changed freely.
struct Step {
  Kind kind = Kind::call;
  const dispatch::Op* op = nullptr;
  bool in_place = false;

  /// It was recorded under no_grad, and runs so.
  bool no_grad = false;
  Builtin builtin{};
  std::string target;
  Tensor tensor;
  std::shared_ptr<const Opaque> function;

  /// Of an input or the output.
  Signature signature;

  /// The innermost module that was running, such as "layer1.0.conv1" and "Conv2d". The root's path
  /// is empty.
  std::string module_path;
  std::string module_type;

  /// Only where the value is one tensor.
  std::optional<Example> example;
};

/// It lives as long as its graph, even once it is erased.
class Node : public Step {
 public:
  using Keywords = std::vector<std::pair<std::string, Term>>;

  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() = default;

  /// Unique in its graph, and made of ASCII letters, digits and underscores.
  const std::string& name() const { return name_; }
  Graph& graph() const { return *graph_; }
  bool erased() const { return erased_; }

  /// Null at the ends. An erased node remembers the neighbours that it had.
  Node* previous() const { return previous_; }
  Node* next() const { return next_; }

  const std::vector<Term>& arguments() const { return arguments_; }

  /// Only modules, methods and functions have them.
  const Keywords& keywords() const { return keywords_; }

  /// By the name in a call's schema. These throw std::out_of_range.
  const Term& argument(std::string_view parameter) const;
  void set_argument(std::string_view parameter, Term value);

  /// Throws std::invalid_argument for a node that is erased or another graph's.
  void set_arguments(std::vector<Term> arguments, Keywords keywords = {});

  /// The nodes that it reads, and those that read it, each once.
  std::vector<Node*> inputs() const;
  const std::vector<Node*>& users() const { return users_; }

  void replace_input(Node& old, const Term& replacement);

  /// In all users but `replacement` itself. Returns those that changed.
  std::vector<Node*> replace_uses(const Term& replacement);

  /// Whether it calls the operator of this name, such as "nn.conv2d", in either form.
  bool calls(std::string_view name) const { return kind == Kind::call && op->name == name; }

  /// Whether its value may differ between two runs on the same arguments.
  bool is_random() const;

  /// The nodes whose tensors it changes: its first argument if it is in place or has
  /// `inplace=True`, running statistics that it updates, and embeddings that it renormalises.
  std::vector<Node*> written() const;

  /// Whether it must stay without users: it writes, draws, expects, or is an input or the output.
  bool has_effect() const;

 private:
  friend class Graph;
  Node(Graph& graph, Step step) : Step(std::move(step)), graph_(&graph) {}

  Graph* graph_;
  std::string name_;
  Node* previous_ = nullptr;
  Node* next_ = nullptr;
  bool erased_ = false;
  std::vector<Term> arguments_;
  Keywords keywords_;
  std::vector<Node*> users_;
};

/// It may be ill-formed while it is edited. For one thread at a time.
class Graph {
 public:
  Graph();

  /// A copy has nodes of its own, with the same names, and shares the tensors.
  Graph(const Graph& other);
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph other) noexcept;
  ~Graph();

  /// The nodes as they are now, in order, so that a loop may edit the graph.
  std::vector<Node*> nodes() const;
  std::vector<Node*> inputs() const;
  Node* first() const { return first_; }
  Node* last() const { return last_; }
  std::size_t size() const { return size_; }

  /// Throws Error if the last node is not one.
  Node& output() const;

  /// Where new nodes go: before this node or, if it is null, at the end.
  Node* insertion_point() const { return before_; }
  void insert_before(Node* node);

  /// The name is made from `name` or else from the step. Throws as `set_arguments` does.
  Node* add(Step step, std::vector<Term> arguments = {}, Node::Keywords keywords = {},
            std::string_view name = {});
  Node* add_input(std::string keyword, Signature signature = {Signature::Kind::tensor});
  Node* add_constant(Tensor tensor);
  Node* add_builtin(Builtin builtin, std::vector<Term> arguments);
  Node* add_output(Term result, Signature signature = {});

  /// Arguments that are left out take their defaults, and tensors among them become constants.
  /// With `like`, the call has that node's module and `no_grad`.
  Node* add_call(const dispatch::Op& op, std::vector<Term> arguments,
                 const Node::Keywords& keywords = {}, const Node* like = nullptr);

  void rename(Node& node, std::string_view name);

  /// Puts `node` before `place`, or at the end.
  void move(Node& node, Node* place);

  /// Throws Error if it has users.
  void erase(Node& node);

  /// Erases the nodes that have no users and no effect. Returns whether there were any.
  bool erase_dead_nodes(const std::function<bool(const Node&)>& has_effect = &Node::has_effect);

  /// Throws Error, naming the node, if one is used before it is made or follows the output.
  void lint() const;

  /// The same, and unless an Interpreter can run it: there is an output, no node needs its maker,
  /// and each has what its kind needs, with arguments of the right number and types.
  void check() const;

 private:
  void swap(Graph& other) noexcept;
  void link(Node& node, Node* place);
  void unlink(Node& node);
  void require_own(const Node& node) const;

  std::vector<std::unique_ptr<Node>> owned_;

  /// Each name that was given, and the last suffix that was tried after it.
  std::unordered_map<std::string, std::size_t> names_;
  Node* first_ = nullptr;
  Node* last_ = nullptr;
  Node* before_ = nullptr;
  std::size_t size_ = 0;
};

/// The node itself if it is null or not erased, else the first after it that is not.
Node* surviving(Node* node);

/// An operator's argument as a term. A tensor that stands for a number becomes the number.
Term term_of(dispatch::Type type, const void* argument);

/// One line for each node.
std::string to_string(const Node& node);
std::string to_string(const Graph& graph);

}  // namespace hr::graph
