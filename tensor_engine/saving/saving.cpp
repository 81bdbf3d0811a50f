#include "tensor_engine/saving/saving.h"

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/accelerator.h"
#include "tensor_engine/saving/file.h"
#include "tensor_engine/saving/structure.h"

namespace hr {
namespace {

Tensor as_saved(const Tensor& tensor, Device device, const std::string& name) {
  if (device.is_cpu()) {
    return tensor;
  }
  try {
    accelerator().resolve(device);
  } catch (const Error& error) {
    throw Error(quote(name) + " has tensors of " + to_string(device) +
                ". Load them elsewhere with map_location, since " + error.what());
  }
  return to(tensor, device, tensor.dtype());
}

Value load_from(const std::function<safetensors::Contents()>& read, const std::string& name,
                const MapLocation& map_location) {
  try {
    return saving::unflatten(read(), [&](const Tensor& tensor, Device device) {
      return map_location ? map_location(tensor, device) : as_saved(tensor, device, name);
    });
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

Value load(const std::string& path, const MapLocation& map_location) {
  return load_from([&] { return safetensors::read_file(path); }, path, map_location);
}

Value load_from_bytes(std::string_view bytes, const std::string& name,
                      const MapLocation& map_location) {
  return load_from([&] { return safetensors::read_bytes(bytes); }, name, map_location);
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
