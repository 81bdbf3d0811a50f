/// A plain number of any kind, as an operator's argument or a tensor's one element.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>

#include "tensor_engine/core/dtype.h"

namespace hr {

class Scalar {
 public:
  Scalar() : Scalar(0) {}
  template <std::integral T>
  Scalar(T value)
      : dtype_(std::same_as<T, bool> ? DType::boolean : DType::int64),
        integer_(static_cast<std::int64_t>(value)),
        real_(static_cast<double>(value)) {}
  template <std::floating_point T>
  Scalar(T value) : dtype_(DType::float64), real_(static_cast<double>(value)) {}
  template <class T>
  Scalar(std::complex<T> value)
      : dtype_(DType::complex128), real_(value.real()), imag_(value.imag()) {}

  /// bool, int64, float64 or complex128.
  DType dtype() const { return dtype_; }
  bool is_integral() const { return dtype_ == DType::boolean || dtype_ == DType::int64; }

  bool to_bool() const { return real_ != 0 || imag_ != 0; }

  /// These throw Error if the number does not fit. A fraction is cut off.
  std::int64_t to_int() const;
  double to_double() const;
  std::complex<double> to_complex() const { return {real_, imag_}; }

  friend bool operator==(const Scalar& a, const Scalar& b) {
    return a.is_integral() && b.is_integral() ? a.integer_ == b.integer_
                                              : a.real_ == b.real_ && a.imag_ == b.imag_;
  }

 private:
  DType dtype_;
  std::int64_t integer_ = 0;
  double real_ = 0;
  double imag_ = 0;
};

}  // namespace hr
