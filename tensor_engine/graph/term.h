/// What flows through a graph, and what its nodes take as arguments.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tensor_engine/core/arguments.h"
#include "tensor_engine/core/generator.h"

namespace hr::graph {

class Node;
class Term;

/// How deeply terms and signatures may nest.
inline constexpr int kMaxDepth = 32;

/// Something that only its maker understands, such as a Python object.
class Opaque {
 public:
  virtual ~Opaque() = default;
  virtual std::string describe() const = 0;
  virtual bool equals(const Opaque& other) const = 0;
};

/// The items of a dict are its keys and values in turn. Those of a slice are its three bounds.
struct Group {
  enum class Kind : std::uint8_t { list, tuple, dict, slice };

  Kind kind = Kind::list;
  std::vector<Term> items;

  /// The class of a named tuple, if the maker has one. It is not saved.
  std::shared_ptr<const Opaque> type;
};

/// None, a plain value, a tensor, the value of a node, or a group of terms.
class Term {
 public:
  using Data = std::variant<std::monostate, bool, std::int64_t, double, std::complex<double>,
                            std::string, DType, Device, MemoryFormat, TensorOptions, Generator,
                            Tensor, Node*, Group, std::shared_ptr<const Opaque>>;

  Term();
  template <std::integral T>
  Term(T number)
      : Term(Data(
            static_cast<std::conditional_t<std::same_as<T, bool>, bool, std::int64_t>>(number))) {}
  Term(double number);
  Term(const Scalar& number);
  Term(const char* text);
  Term(std::string text);
  Term(DType dtype);
  Term(Device device);
  Term(MemoryFormat format);
  Term(TensorOptions options);

  /// An undefined tensor and a null node are None.
  Term(Tensor tensor);
  Term(Node* node);

  /// A list of integers.
  Term(const Dims& dims);
  Term(Group group);
  explicit Term(Data data);

  Term(const Term& other);
  Term(Term&& other) noexcept;
  Term& operator=(const Term& other);
  Term& operator=(Term&& other) noexcept;
  ~Term();

  static Term list(std::vector<Term> items);
  static Term tuple(std::vector<Term> items);
  static Term dict(std::vector<std::pair<std::string, Term>> fields);

  const Data& data() const { return data_; }
  bool is_none() const { return data_.index() == 0; }

  /// Null if it holds something else.
  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&data_);
  }
  Node* node() const;

  /// Each throws TypeError if it holds something else. `real` takes an integer too, `scalar` any
  /// number, `dims` one integer too, and `items` a list or a tuple.
  bool boolean() const;
  std::int64_t integer() const;
  double real() const;
  Scalar scalar() const;
  Dims dims() const;
  const std::string& text() const;
  const Tensor& tensor() const;
  const std::vector<Term>& items() const;

  /// An item of a list or a tuple, or the value of a dict's key. Throws std::out_of_range.
  const Term& at(const Term& key) const;

  /// Tensors and nodes are equal if they are the same, floats if their bits are, generators never.
  friend bool operator==(const Term& a, const Term& b);

 private:
  Data data_;
};

/// Calls `visit` for each node in `term`, in order and with repeats.
void for_each_node(const Term& term, const std::function<void(Node&)>& visit);

/// `term` with `change(node)` in the place of each node.
Term map_nodes(const Term& term, const std::function<Term(Node&)>& change);

/// As Python would write it, with `%name` for a node and `float32[2, 3]` for a tensor.
std::string to_string(const Term& term);

/// Briefly, for messages: "a list of 2".
std::string describe(const Term& term);

/// What Python's `len` gives.
inline std::int64_t length_of(const Group& group) {
  return std::ssize(group.items) / (group.kind == Group::Kind::dict ? 2 : 1);
}

}  // namespace hr::graph
