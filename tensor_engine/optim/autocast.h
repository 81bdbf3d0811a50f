/// Mixed precision: products and convolutions in a 16-bit float, and delicate operators in float32.
#pragma once

#include <optional>

#include "base/error.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr {

/// What this thread's products are computed in, or nothing while autocast is off.
inline std::optional<DType> get_autocast_dtype() {
  return dispatch::modes().autocast[static_cast<std::size_t>(Device::Type::cpu)];
}

inline bool is_autocast_enabled() {
  return get_autocast_dtype().has_value();
}

/// Nothing turns it off. Throws std::invalid_argument unless `dtype` is a 16-bit float.
inline void set_autocast_dtype(std::optional<DType> dtype) {
  if (dtype && dtype != DType::bfloat16 && dtype != DType::float16) {
    throw std::invalid_argument("autocast takes bfloat16 or float16, not " +
                                std::string(name_of(*dtype)));
  }
  dispatch::modes().autocast[static_cast<std::size_t>(Device::Type::cpu)] = dtype;
}

/// Sets this thread's autocast until the end of the scope. `std::nullopt` turns it off.
class [[nodiscard]] AutocastGuard {
 public:
  explicit AutocastGuard(std::optional<DType> dtype = DType::bfloat16) {
    set_autocast_dtype(dtype);
  }
  AutocastGuard(const AutocastGuard&) = delete;
  AutocastGuard& operator=(const AutocastGuard&) = delete;
  ~AutocastGuard() { dispatch::modes().autocast = before_; }

 private:
  decltype(dispatch::Modes::autocast) before_ = dispatch::modes().autocast;
};

}  // namespace hr
