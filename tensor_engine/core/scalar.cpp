#include "tensor_engine/core/scalar.h"

#include <fmt/core.h>

#include "base/error.h"

namespace hr {

std::int64_t Scalar::to_int() const {
  if (is_integral()) {
    return integer_;
  }
  const double value = to_double();
  if (!(value >= -0x1p63 && value < 0x1p63)) {
    throw Error(fmt::format("{} cannot be converted to int64 without overflow", value));
  }
  return static_cast<std::int64_t>(value);
}

double Scalar::to_double() const {
  if (imag_ != 0) {
    throw Error(fmt::format("{}{:+}j cannot be converted to a real number", real_, imag_));
  }
  return real_;
}

}  // namespace hr
