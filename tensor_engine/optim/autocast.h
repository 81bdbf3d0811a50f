/// Mixed precision: products and convolutions in a 16-bit float, and delicate operators in float32.
#pragma once

#include <optional>

#include "base/error.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr {

/// What this thread's products are computed in on such devices, or nothing while autocast is off.
inline std::optional<DType> get_autocast_dtype(Device::Type type = Device::Type::cpu) {
  return dispatch::modes().autocast[static_cast<std::size_t>(type)];
}

/// For this thread, on such devices.
inline bool is_autocast_enabled(Device::Type type = Device::Type::cpu) {
  return get_autocast_dtype(type).has_value();
}

/// Nothing turns it off. Throws std::invalid_argument unless `dtype` is a 16-bit float.
inline void set_autocast_dtype(std::optional<DType> dtype, Device::Type type = Device::Type::cpu) {
  if (dtype && dtype != DType::bfloat16 && dtype != DType::float16) {
    throw std::invalid_argument("autocast takes bfloat16 or float16, not " +
                                std::string(name_of(*dtype)));
  }
  dispatch::modes().autocast[static_cast<std::size_t>(type)] = dtype;
}

/// Sets this thread's autocast until the end of the scope. `std::nullopt` turns it off.
class [[nodiscard]] AutocastGuard {
 public:
  explicit AutocastGuard(std::optional<DType> dtype = DType::bfloat16,
                         Device::Type type = Device::Type::cpu) {
    set_autocast_dtype(dtype, type);
  }
  AutocastGuard(const AutocastGuard&) = delete;
  AutocastGuard& operator=(const AutocastGuard&) = delete;
  ~AutocastGuard() { dispatch::modes().autocast = before_; }

 private:
  decltype(dispatch::Modes::autocast) before_ = dispatch::modes().autocast;
};

}  // namespace hr
