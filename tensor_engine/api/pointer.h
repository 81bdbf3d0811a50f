/// How the generated functions hand their arguments to the call path.
#pragma once

#include <optional>

#include "tensor_engine/dispatch/op.h"

namespace hr::dispatch {

template <class T>
const void* pointer(const T& value) {
  return &value;
}
template <class T>
const void* pointer(const std::optional<T>& value) {
  return value ? &*value : nullptr;
}
inline const void* pointer(const Tensor& value) {
  return value.defined() ? &value : nullptr;
}
inline const void* pointer(const Operand& value) {
  return pointer(value.tensor());
}
inline const void* pointer(const Ints& value) {
  return static_cast<const Dims*>(&value);
}
inline const void* pointer(const MaybeInts& value) {
  return value ? &*value : nullptr;
}

}  // namespace hr::dispatch
