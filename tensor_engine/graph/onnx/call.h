/// One call of an operator, as its translation sees it.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "tensor_engine/graph/graph.h"
#include "tensor_engine/graph/onnx/model.h"

namespace hr::onnx {

using Int = std::int64_t;

/// A translation throws this for arguments that ONNX has no form for. The export goes on.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A tensor or a number that the model computes. In a Term it stands where a node did.
struct Computed final : graph::Opaque {
  std::string describe() const override { return wire; }
  bool equals(const Opaque& other) const override { return this == &other; }

  Wire wire;

  /// Its value for the example inputs, and for inputs whose dynamic axes have other sizes. The
  /// second is None where sizes depend on the data, and for arithmetic on a size that varies.
  graph::Term example;
  graph::Term other;
};

/// Null for anything else.
const Computed* computed_in(const graph::Term& term);

/// A parameter, by its name or its number.
struct Which {
  Which(const char* given) : name(given) {}
  Which(int given) : number(given) {}

  std::string_view name;
  int number = -1;
};

/// The methods that give a plain value throw Unsupported if it depends on a dynamic axis.
class Call {
 public:
  Call(Model& model, const dispatch::Op& op, std::vector<graph::Term> arguments, Tensor result,
       std::size_t results);

  Model& model() const { return *model_; }
  const dispatch::Op& op() const { return *op_; }
  const std::vector<graph::Term>& arguments() const { return arguments_; }

  /// The same call on another first argument.
  Call with_first(const Wire& wire) const;

  /// The first result for the example inputs, its dtype, and how many there are.
  const Tensor& result() const { return result_; }
  DType dtype() const { return result_.dtype(); }
  std::size_t results() const { return results_; }

  /// Whether the operator has this parameter, and it is not None.
  bool has(Which which) const;
  const graph::Term& term(Which which) const;

  /// A tensor as it is, or "" for None. Then any tensor or number as `dtype`, or as the result's.
  Wire operator[](Which which) const;
  Wire as(Which which, DType dtype) const { return wire_of(term(which), dtype); }
  Wire promoted(Which which) const { return as(which, dtype()); }
  Wire wire_of(const graph::Term& term, DType dtype) const;

  /// An int or a list of them, as a vector of int64.
  Wire vector(Which which) const;

  /// The example of a tensor or of a number.
  Tensor example(Which which) const { return example_of(term(which)); }
  static Tensor example_of(const graph::Term& term);
  Int rank(Which which = 0) const { return example(which).dim(); }

  /// The size of a dimension, unless it may vary.
  std::optional<Int> fixed_size(Which which, Int dim) const;

  graph::Term plain(Which which) const;
  Int integer(Which which) const { return plain(which).integer(); }
  double real(Which which) const { return plain(which).scalar().to_double(); }
  bool flag(Which which) const { return has(which) && plain(which).boolean(); }
  std::string text(Which which) const { return plain(which).text(); }

  /// A dimension of the first argument, counted from the front.
  Int axis(Which which = "dim") const;

  /// One item stands for `count` of them.
  Dims dims(Which which, std::size_t count = 1) const;

  // Shorthands for the model.
  Wire add(const std::string& type, Wires inputs, Attributes attributes = {}) const {
    return model_->op(type, std::move(inputs), std::move(attributes));
  }
  Wire number(const Scalar& value) const { return model_->number(value, dtype()); }
  Wire index(Int value) const { return model_->number(value, DType::int64); }
  Wire ints(const Dims& values) const { return model_->ints(values); }
  Wire cast(const Wire& value, DType dtype) const { return model_->cast(value, dtype); }

  /// The sizes of the dimensions from `start` up to `end`, as a vector. Then one, as a scalar.
  Wire shape(const Wire& value, Int start = 0, Int end = 1 << 20) const;
  Wire size(const Wire& value, Int dim) const;
  Wire join(Wires values, Int axis = 0) const;
  Wire reshape(const Wire& value, const Wire& shape) const;
  Wire flat(const Wire& value) const { return add("Reshape", {value, ints({-1})}); }
  Wire unsqueeze(const Wire& value, const Dims& axes) const;
  Wire squeeze(const Wire& value, const Dims& axes) const;
  Wire transpose(const Wire& value, Dims order) const;
  Wire slice(const Wire& value, Int axis, const Wire& start, const Wire& end) const;
  Wire range(const Wire& count) const { return add("Range", {index(0), count, index(1)}); }

  /// `condition ? a : b`, also for the dtypes that ONNX Runtime's Where lacks.
  Wire where(const Wire& condition, const Wire& a, const Wire& b) const;

  /// The place of each element of `value` among all, in its shape.
  Wire places(const Wire& value) const;

  /// `value`, with `updates` at those places, to whose shape they broadcast.
  Wire put(const Wire& value, const Wire& places, const Wire& updates, bool adds = false) const;

 private:
  Model* model_;
  const dispatch::Op* op_;
  std::vector<graph::Term> arguments_;
  Tensor result_;
  std::size_t results_;
};

/// The results of a translation.
struct Out {
  Out(Wire one) : wires{std::move(one)} {}
  Out(Wires many) : wires(std::move(many)) {}

  Wires wires;
};

using Translation = std::function<Out(const Call&)>;

/// By the names of operators. One serves all overloads and the in-place form.
struct Translations : std::map<std::string, Translation, std::less<>> {
  void add(std::initializer_list<const char*> names, Out (*translation)(const Call&));

  /// Each of these is one ONNX operator on the tensor arguments, in the result's dtype.
  void add_direct(std::initializer_list<std::pair<const char*, const char*>> names_and_types);
};

void add_pointwise(Translations& table);
void add_shapes(Translations& table);
void add_indexing(Translations& table);
void add_reductions(Translations& table);
void add_layers(Translations& table);
void add_sequences(Translations& table);

/// 0, 1, … up to `end`.
Dims counting(Int end, Int start = 0);

/// Throws Unsupported unless `condition` holds.
void need(bool condition, const std::string& otherwise);

}  // namespace hr::onnx
