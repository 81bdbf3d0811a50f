#include "tensor_engine/saving/saving.h"

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/saving/file.h"
#include "tensor_engine/saving/structure.h"

namespace hr {
namespace {

Value load_from(const std::function<safetensors::Contents()>& read, const std::string& name) {
  try {
    return saving::unflatten(read());
  } catch (const DataError& error) {
    throw DataError(quote(name) + " " + error.what());
  }
}

}  // namespace

void save(const Value& value, const std::string& path) {
  safetensors::write_file(saving::flatten(value), path);
}

void save(const NamedTensors& state, const std::string& path) {
  save(to_value(state), path);
}

void save(const Value& value, const safetensors::Sink& sink) {
  safetensors::write(saving::flatten(value), sink);
}

Value load(const std::string& path) {
  return load_from([&] { return safetensors::read_file(path); }, path);
}

Value load_from_bytes(std::string_view bytes, const std::string& name) {
  return load_from([&] { return safetensors::read_bytes(bytes); }, name);
}

Value to_value(const NamedTensors& state) {
  return Dict(state.begin(), state.end());
}

NamedTensors to_named_tensors(const Value& state) {
  NamedTensors tensors;
  for (const auto& [name, field] : state.fields()) {
    if (field.kind() != Value::Kind::tensor) {
      throw TypeError("a state_dict holds tensors, but " + quote(name) + " is " + field.describe());
    }
    tensors.emplace_back(name, field.as_tensor());
  }
  return tensors;
}

}  // namespace hr
