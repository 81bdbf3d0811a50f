#include "value/value.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/recycling.h"
#include "base/text.h"
#include "value/object.h"

namespace hr {
namespace {

// The strings and containers of values are recycled. See Note [Spares].

List spare_copy(const List& items) {
  List copy = spare_vector<Value>(items.size());
  copy.insert(copy.end(), items.begin(), items.end());
  return copy;
}

Dict spare_copy(const Dict& fields) {
  Dict copy = spare_vector<Dict::value_type>(fields.size());
  copy.insert(copy.end(), fields.begin(), fields.end());
  return copy;
}

template <class Data>
Data copy_of(const Data& data) {
  return std::visit(
      []<class Held>(const Held& held) {
        if constexpr (std::same_as<Held, std::string>) {
          return Data(spare_string(held));
        } else if constexpr (std::same_as<Held, Tuple>) {
          return Data(Tuple{spare_copy(held.items)});
        } else if constexpr (std::same_as<Held, List> || std::same_as<Held, Dict>) {
          return Data(spare_copy(held));
        } else {
          return Data(std::in_place_type<Held>, held);
        }
      },
      data);
}

template <class Data>
void recycle_held(Data& data) noexcept {
  if (auto* text = std::get_if<std::string>(&data)) {
    recycle(*text);
  } else if (auto* items = std::get_if<List>(&data)) {
    recycle(*items);
  } else if (auto* tuple = std::get_if<Tuple>(&data)) {
    recycle(tuple->items);
  } else if (auto* fields = std::get_if<Dict>(&data)) {
    recycle(*fields);
  }
}

}  // namespace

Value::Value() noexcept = default;
Value::Value(double number) : data_(number) {}
Value::Value(const char* text) : data_(std::string(text)) {}
Value::Value(std::string text) : data_(std::move(text)) {}
Value::Value(Buffer bytes) : data_(std::move(bytes)) {}
Value::Value(Tensor tensor) : data_(std::move(tensor)) {}
Value::Value(List items) : data_(std::move(items)) {}
Value::Value(Tuple items) : data_(std::move(items)) {}
Value::Value(Dict fields) : data_(std::move(fields)) {}
Value::Value(const Value& other) : data_(copy_of(other.data_)) {}
Value::Value(Value&& other) noexcept = default;

Value::~Value() {
  recycle_held(data_);
}

Value& Value::operator=(const Value& other) {
  return *this = Value(other);
}

Value& Value::operator=(Value&& other) noexcept {
  // Taken out first, since `other` may live inside this value.
  auto taken = std::move(other.data_);
  recycle_held(data_);
  data_ = std::move(taken);
  return *this;
}

template <class T>
const T& Value::get(const char* expected) const {
  if (const T* held = std::get_if<T>(&data_)) {
    return *held;
  }
  throw TypeError(fmt::format("expected {}, found {}", expected, describe()));
}

bool Value::as_bool() const {
  return get<bool>("a bool");
}

std::int64_t Value::as_int() const {
  return get<std::int64_t>("an int");
}

double Value::as_double() const {
  return kind() == Kind::integer ? static_cast<double>(as_int()) : get<double>("a float");
}

const std::string& Value::as_string() const {
  return get<std::string>("a str");
}

const Buffer& Value::as_bytes() const {
  return get<Buffer>("bytes");
}

const Tensor& Value::as_tensor() const {
  return get<Tensor>("a tensor");
}

const std::shared_ptr<const Object>& Value::as_object() const {
  return get<std::shared_ptr<const Object>>("an object");
}

const List& Value::items() const {
  return kind() == Kind::tuple ? std::get<Tuple>(data_).items : get<List>("a list or tuple");
}

List& Value::items() {
  return const_cast<List&>(std::as_const(*this).items());
}

const Dict& Value::fields() const {
  return get<Dict>("a dict");
}

Dict& Value::fields() {
  return const_cast<Dict&>(std::as_const(*this).fields());
}

const Value* Value::find(std::string_view name) const {
  for (const auto& [key, field] : fields()) {
    if (key == name) {
      return &field;
    }
  }
  return nullptr;
}

Value* Value::find(std::string_view name) {
  return const_cast<Value*>(std::as_const(*this).find(name));
}

void Value::set(std::string_view name, Value value) {
  if (Value* field = find(name)) {
    *field = std::move(value);
  } else {
    fields().emplace_back(name, std::move(value));
  }
}

const Value& Value::operator[](std::string_view name) const {
  if (const Value* field = find(name)) {
    return *field;
  }
  std::string names;
  for (const auto& [key, field] : fields()) {
    names += (names.empty() ? "" : ", ") + quote(key);
  }
  throw std::out_of_range(
      fmt::format("no field {}; there are {}", quote(name), names.empty() ? "none" : names));
}

Value& Value::operator[](std::string_view name) {
  return const_cast<Value&>(std::as_const(*this)[name]);
}

const Value& Value::operator[](std::size_t index) const {
  if (index >= items().size()) {
    throw std::out_of_range(fmt::format("no item {} in {}", index, describe()));
  }
  return items()[index];
}

Value& Value::operator[](std::size_t index) {
  return const_cast<Value&>(std::as_const(*this)[index]);
}

std::string Value::describe() const {
  switch (kind()) {
    case Kind::none:
      return "None";
    case Kind::boolean:
      return "a bool";
    case Kind::integer:
      return "an int";
    case Kind::real:
      return "a float";
    case Kind::string:
      return "a str";
    case Kind::bytes:
      return "bytes";
    case Kind::tensor: {
      const std::string_view dtype = name_of(as_tensor().dtype());
      return fmt::format("{} {} tensor of shape {}", dtype.starts_with('i') ? "an" : "a", dtype,
                         to_string(as_tensor().shape()));
    }
    case Kind::list:
      return fmt::format("a list of {}", items().size());
    case Kind::tuple:
      return fmt::format("a tuple of {}", items().size());
    case Kind::dict:
      return "a dict";
    case Kind::object:
      break;
  }
  return as_object()->describe();
}

bool operator==(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) {
    return false;
  }
  switch (a.kind()) {
    case Value::Kind::none:
      return true;
    case Value::Kind::boolean:
      return a.as_bool() == b.as_bool();
    case Value::Kind::integer:
      return a.as_int() == b.as_int();
    case Value::Kind::real:
      return a.as_double() == b.as_double();
    case Value::Kind::string:
      return a.as_string() == b.as_string();
    case Value::Kind::bytes:
      return a.as_bytes() == b.as_bytes();
    case Value::Kind::tensor:
      return identical(a.as_tensor(), b.as_tensor());
    case Value::Kind::list:
    case Value::Kind::tuple:
      return a.items() == b.items();
    case Value::Kind::dict:
      return a.fields() == b.fields();
    case Value::Kind::object:
      break;
  }
  const Object& first = *a.as_object();
  const Object& second = *b.as_object();
  return first.wire_name() == second.wire_name() && first.to_wire() == second.to_wire();
}

}  // namespace hr
