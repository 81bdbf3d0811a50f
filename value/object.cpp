#include "value/object.h"

#include <utility>

namespace hr {
namespace {

void materialize(Value& value) {
  if (value.is_sequence()) {
    for (Value& item : value.items()) {
      materialize(item);
    }
  } else if (value.kind() == Value::Kind::dict) {
    for (auto& [name, field] : value.fields()) {
      materialize(field);
    }
  } else if (value.kind() == Value::Kind::object && value.as_object()->is_lazy()) {
    if (std::optional<Value> plain = value.as_object()->lower()) {
      value = std::move(*plain);
    }
  }
}

}  // namespace

std::optional<Value> LazyTensor::lower() const {
  Tensor tensor = Tensor::empty(shape(), dtype());
  render(tensor);
  return tensor;
}

Value lowered(Value value) {
  if (value.kind() == Value::Kind::object) {
    if (std::optional<Value> plain = value.as_object()->lower()) {
      return std::move(*plain);
    }
  }
  return value;
}

std::size_t footprint(const Value& value) {
  std::size_t bytes = sizeof value;
  if (value.is_sequence()) {
    for (const Value& item : value.items()) {
      bytes += footprint(item);
    }
  } else if (value.kind() == Value::Kind::dict) {
    for (const auto& [name, field] : value.fields()) {
      bytes += footprint(field);
    }
  }
  return bytes + (value.kind() == Value::Kind::string   ? value.as_string().size()
                  : value.kind() == Value::Kind::bytes  ? value.as_bytes().size()
                  : value.kind() == Value::Kind::tensor ? value.as_tensor().nbytes()
                  : value.kind() == Value::Kind::object ? value.as_object()->footprint()
                                                        : 0);
}

Value materialized(Value value) {
  materialize(value);
  return value;
}

}  // namespace hr
