/// A sample or a batch: scalars, text, bytes and tensors, nested in lists, tuples and dicts.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/buffer.h"
#include "tensor_engine/core/tensor.h"

namespace hr {

class Object;
class Value;

using List = std::vector<Value>;

struct Tuple {
  List items;
};

/// Named fields in the order they were added. Finding one is a linear search.
using Dict = std::vector<std::pair<std::string, Value>>;

/// Copying a Value copies its containers and shares its tensors, bytes and objects.
/// Each `as_…` throws TypeError if the value is of another kind.
class Value {
 public:
  /// The numbers are part of the wire form.
  enum class Kind : std::uint8_t {
    none,
    boolean,
    integer,
    real,
    string,
    bytes,
    tensor,
    list,
    tuple,
    dict,
    object,
  };

  Value() noexcept;
  Value(double number);
  Value(const char* text);
  Value(std::string text);
  Value(Buffer bytes);
  Value(Tensor tensor);
  Value(List items);
  Value(Tuple items);
  Value(Dict fields);
  template <std::integral T>
  Value(T number) : Value() {
    if constexpr (std::same_as<T, bool>) {
      data_.emplace<bool>(number);
    } else {
      data_.emplace<std::int64_t>(static_cast<std::int64_t>(number));
    }
  }
  template <class T>
  Value(std::shared_ptr<T> object) : Value() {
    data_.emplace<std::shared_ptr<const Object>>(std::move(object));
  }

  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  Kind kind() const { return static_cast<Kind>(data_.index()); }
  bool is_none() const { return kind() == Kind::none; }
  bool is_sequence() const { return kind() == Kind::list || kind() == Kind::tuple; }

  bool as_bool() const;
  std::int64_t as_int() const;
  double as_double() const;  // of an integer too
  const std::string& as_string() const;
  const Buffer& as_bytes() const;
  const Tensor& as_tensor() const;
  const std::shared_ptr<const Object>& as_object() const;

  /// The items of a list or tuple, and the fields of a dict.
  const List& items() const;
  List& items();
  const Dict& fields() const;
  Dict& fields();

  /// The object if this holds a T, else null.
  template <class T>
  const T* object_if() const {
    return kind() == Kind::object ? dynamic_cast<const T*>(as_object().get()) : nullptr;
  }

  /// A dict's field, or null.
  const Value* find(std::string_view name) const;
  Value* find(std::string_view name);

  /// Adds or replaces a dict's field.
  void set(std::string_view name, Value value);

  /// These throw std::out_of_range, with the names or the length that there are.
  const Value& operator[](std::string_view name) const;
  Value& operator[](std::string_view name);
  const Value& operator[](std::size_t index) const;
  Value& operator[](std::size_t index);

  /// What it is, for messages: "an int", "a float32 tensor of shape [3]", "a list of 2".
  std::string describe() const;

  /// Deep and exact. Objects are equal if their wire forms are.
  friend bool operator==(const Value& a, const Value& b);

 private:
  template <class T>
  const T& get(const char* expected) const;

  std::variant<std::monostate, bool, std::int64_t, double, std::string, Buffer, Tensor, List, Tuple,
               Dict, std::shared_ptr<const Object>>
      data_;
};

/// Builds a list or tuple by moving its items in, which braces cannot do.
template <class... Items>
Value list_of(Items&&... items) {
  List list;
  list.reserve(sizeof...(items));
  (list.emplace_back(std::forward<Items>(items)), ...);
  return list;
}

template <class... Items>
Value tuple_of(Items&&... items) {
  return Tuple{std::move(list_of(std::forward<Items>(items)...).items())};
}

}  // namespace hr
