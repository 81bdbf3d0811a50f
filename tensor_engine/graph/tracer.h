/// The observer behind `trace` and Python's `jit.trace`, which turns calls into a graph's nodes.
#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/graph/graph.h"

namespace hr::graph {

/// It watches the thread that makes it, until `finish` or its end, which must be on that thread.
class Tracer final : public dispatch::Observer {
 public:
  /// Throws Error if the thread has an observer already.
  Tracer();
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() override;

  /// This thread's, or null. It is also null inside an operator.
  static Tracer* current();

  /// Gives the value that the program is to be run on: `example`, but for a tensor that is an
  /// input already, which is replaced by a view. `number` gives what stands for an int or a float,
  /// from its node and its value; without it they, as other plain values, must stay as they are.
  using NumberMaker = std::function<Term(Node& node, const Term& value)>;
  Term add_input(std::string keyword, const Term& example, const NumberMaker& number = {});

  /// `kind` is parameter or buffer. The node is made at the first use.
  void add_state(Kind kind, std::string name, const Tensor& tensor);

  /// The calls from here on are this module's.
  void enter(std::string path, std::string type);
  void leave();

  /// Whether the tensor depends on an input or a draw, and whether it is other than a constant.
  bool varies(const Tensor& tensor);
  bool follows(const Tensor& tensor);

  /// A tensor that the tracer has not seen becomes a constant.
  Node* node_of(const Tensor& tensor);
  Node* add_builtin(Builtin builtin, Term a, Term b);

  /// In the next call of `op`, these terms are recorded in the place of the parameters that they
  /// are numbered for. Several calls may be announced, in their order. A call that takes a
  /// shape and was not announced gets a warning.
  using StandIns = std::vector<std::pair<std::size_t, Term>>;
  void announce(const dispatch::Op& op, StandIns stand_ins);
  void forget_announced();

  /// If the last call gave back its argument as `result`, for want of anything to do, this is a
  /// view that stands for the result alone. At another size the two may differ.
  Tensor told_apart(const Tensor& result);

  /// The next call has `out=`, which the tracer could not tell if `out` is an argument too.
  void announce_out(std::span<const Tensor> outs);

  /// What the graph will not do as the program did, since this was last called.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

  /// `result` may hold tensors and nodes. `signature` is its type.
  Graph finish(const Term& result, Signature signature);

  /// Stops watching, without a result.
  void stop();

  void begin(std::string_view name, const dispatch::Op* op, dispatch::Arguments arguments) override;
  void end(std::span<const Tensor> results) noexcept override;

 private:
  /// The weak pointer keeps the address from being used again.
  struct Known {
    std::weak_ptr<TensorImpl> impl;
    Node* node = nullptr;

    /// Of a parameter or a buffer that has no node yet.
    Kind kind = Kind::constant;
    std::string name;
  };

  /// Where a node's elements were, to recognise an alias that no operator made.
  struct Place {
    std::weak_ptr<Storage> storage;
    std::weak_ptr<TensorImpl> impl;
    DType dtype;
    Dims shape;
    Dims strides;
    std::int64_t offset;
    Node* node;
  };

  struct Call {
    Step step;
    std::vector<Term> arguments;
    std::vector<Tensor> tensors;
    int exceptions = 0;
  };

  Node* add(Step step, std::vector<Term> arguments);
  void bind(const Tensor& tensor, Node* node);
  Node* find(const Tensor& tensor);
  Node* find_alias(const Tensor& tensor);
  Term nodes_for(const Term& term);
  Term unpack(Node* node, const Term& example, const NumberMaker& number);
  Node* copy_into(const Tensor& target, Node* value);
  void record(const Call& call, std::span<const Tensor> results);
  void note_write(const Node& writer, const Tensor& target);
  void record_result(Node* node, const Tensor& result, const Call& call);

  Graph graph_;
  bool began_with_grad_ = is_grad_enabled();
  std::vector<std::pair<std::string, std::string>> modules_;
  std::unordered_map<const TensorImpl*, Known> known_;
  std::unordered_map<const std::byte*, std::vector<Place>> places_;
  std::unordered_set<const Node*> varying_;
  std::deque<std::pair<const dispatch::Op*, StandIns>> announced_;
  bool writes_out_ = false;

  /// The open ranges outside any call, and whether each began with gradients on.
  std::vector<std::pair<std::string, bool>> ranges_;
  Call call_;
  int depth_ = 0;

  /// The node that the last call's result had as an argument, if it was one.
  Node* displaced_ = nullptr;
  std::vector<std::string> warnings_;
  std::exception_ptr failure_;
};

}  // namespace hr::graph
