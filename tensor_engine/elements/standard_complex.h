/// `std::complex` for NVRTC. Only standard.h includes this.
///
/// The inverse functions are Kahan's (1987), and so keep the side of a cut that a zero's sign
/// names. Unlike C's, products and quotients do not recover infinities from NaN.
#pragma once

namespace std {

template <class T>
class complex {
 public:
  using value_type = T;

  /// As for a float, `complex()` is zero and a variable without an initialiser is not set, which
  /// shared memory requires.
  complex() = default;
  constexpr complex(T real, T imag = 0) : real_(real), imag_(imag) {}
  template <class U>
  constexpr explicit complex(complex<U> other)
      : real_(static_cast<T>(other.real())), imag_(static_cast<T>(other.imag())) {}

  constexpr T real() const { return real_; }
  constexpr T imag() const { return imag_; }

  // clang-format off
  friend bool operator==(complex a, complex b) { return a.real_ == b.real_ && a.imag_ == b.imag_; }
  friend complex operator-(complex a) { return {-a.real_, -a.imag_}; }
  friend complex operator+(complex a, complex b) { return {a.real_ + b.real_, a.imag_ + b.imag_}; }
  friend complex operator-(complex a, complex b) { return {a.real_ - b.real_, a.imag_ - b.imag_}; }
  friend complex operator+(complex a, T b) { return {a.real_ + b, a.imag_}; }
  friend complex operator-(complex a, T b) { return {a.real_ - b, a.imag_}; }
  friend complex operator-(T a, complex b) { return {a - b.real_, -b.imag_}; }
  friend complex operator*(complex a, T b) { return {a.real_ * b, a.imag_ * b}; }
  friend complex operator*(T a, complex b) { return b * a; }
  friend complex operator/(complex a, T b) { return {a.real_ / b, a.imag_ / b}; }
  complex& operator+=(complex other) { return *this = *this + other; }
  complex& operator-=(complex other) { return *this = *this - other; }
  complex& operator*=(complex other) { return *this = *this * other; }
  // clang-format on

  friend complex operator*(complex a, complex b) {
    return {a.real_ * b.real_ - a.imag_ * b.imag_, a.real_ * b.imag_ + a.imag_ * b.real_};
  }

  friend complex operator/(complex a, complex b) {
    const T size = max(fabs(b.real_), fabs(b.imag_));
    b = b / size;
    return a / size * complex(b.real_, -b.imag_) / (b.real_ * b.real_ + b.imag_ * b.imag_);
  }

 private:
  T real_;
  T imag_;
};

// clang-format off
template <class T> T real(complex<T> z) { return z.real(); }
template <class T> T imag(complex<T> z) { return z.imag(); }
template <class T> T real(T x) { return x; }
template <class T> T imag(T /*x*/) { return 0; }
template <class T> T abs(complex<T> z) { return hypot(z.real(), z.imag()); }
template <class T> T arg(complex<T> z) { return atan2(z.imag(), z.real()); }
template <class T> T norm(complex<T> z) { return z.real() * z.real() + z.imag() * z.imag(); }
template <class T> complex<T> conj(complex<T> z) { return {z.real(), -z.imag()}; }

/// Times i, and over i.
template <class T> complex<T> turned(complex<T> z) { return {-z.imag(), z.real()}; }
template <class T> complex<T> turned_back(complex<T> z) { return {z.imag(), -z.real()}; }
// clang-format on

template <class T>
complex<T> exp(complex<T> z) {
  const T size = exp(z.real());
  if (z.imag() == 0 || (size == 0 && !isfinite(z.imag()))) {
    return {size, copysign(T(0), z.imag())};
  }
  if (isinf(size) && isfinite(z.real())) {
    const T root = exp(z.real() / 2);
    return complex<T>(cos(z.imag()), sin(z.imag())) * root * root;
  }
  return {size * cos(z.imag()), size * sin(z.imag())};
}

template <class T>
complex<T> log(complex<T> z) {
  const T large = max(fabs(z.real()), fabs(z.imag()));
  const T small = min(fabs(z.real()), fabs(z.imag()));
  if (large > T(0.5) && large < 2 && !isnan(z.imag())) {
    return {log1p(fma(small, small, (large - 1) * (large + 1))) / 2, arg(z)};
  }
  return {large > 4 ? log(abs(z / T(2))) + numbers::ln2_v<T> : log(abs(z)), arg(z)};
}

template <class T>
complex<T> log10(complex<T> z) {
  return log(z) / static_cast<T>(numbers::ln10);
}

template <class T>
complex<T> pow(complex<T> base, complex<T> exponent) {
  if (exponent == complex<T>()) {
    return T(1);
  }
  return base == complex<T>() && exponent.real() > 0 ? complex<T>() : exp(exponent * log(base));
}

template <class T>
complex<T> sqrt(complex<T> z) {
  if (isinf(z.imag()) || z == complex<T>()) {
    return {fabs(z.imag()), z.imag()};
  }
  const T unit = fabs(z.real()) + fabs(z.imag()) > 1 ? 2 : T(0.5);
  const complex<T> scaled = z / (unit * unit);
  const T large = sqrt((fabs(scaled.real()) + abs(scaled)) / 2) * unit;
  const T small = fabs(z.imag()) / large / 2;
  return {z.real() < 0 ? small : large, copysign(z.real() < 0 ? large : small, z.imag())};
}

template <class T>
complex<T> sinh(complex<T> z) {
  return {sinh(z.real()) * cos(z.imag()),
          z.imag() == 0 ? z.imag() : cosh(z.real()) * sin(z.imag())};
}

template <class T>
complex<T> cosh(complex<T> z) {
  return {cosh(z.real()) * cos(z.imag()),
          z.imag() == 0 ? z.imag() : sinh(z.real()) * sin(z.imag())};
}

template <class T>
complex<T> tanh(complex<T> z) {
  const T sine = sin(z.imag());
  const T cosine = cos(z.imag());
  if (fabs(z.real()) > 20) {
    const T rest = isfinite(z.imag()) ? 4 * sine * cosine * exp(-2 * fabs(z.real())) : 0;
    return {copysign(T(1), z.real()), rest};
  }
  const T shown = sinh(z.real());
  return complex<T>(shown * cosh(z.real()), sine * cosine) / (shown * shown + cosine * cosine);
}

template <class T>
complex<T> asin(complex<T> z) {
  const complex<T> a = sqrt(T(1) - z);
  const complex<T> b = sqrt(z + T(1));
  return {atan2(z.real(), (a * b).real()), asinh((conj(a) * b).imag())};
}

template <class T>
complex<T> acos(complex<T> z) {
  const complex<T> a = sqrt(T(1) - z);
  const complex<T> b = sqrt(z + T(1));
  return {2 * atan2(a.real(), b.real()), asinh((conj(b) * a).imag())};
}

template <class T>
complex<T> acosh(complex<T> z) {
  const complex<T> a = sqrt(z - T(1));
  const complex<T> b = sqrt(z + T(1));
  return {asinh((conj(a) * b).real()), 2 * atan2(a.imag(), b.real())};
}

template <class T>
complex<T> atanh(complex<T> z) {
  const T x = fabs(z.real());
  const T y = z.imag();
  if (x + fabs(y) > 1 / numeric_limits<T>::epsilon()) {
    const T size = abs(z);
    return {isinf(size) ? copysign(T(0), z.real()) : z.real() / size / size,
            copysign(numbers::pi_v<T> / 2, y)};
  }
  return {copysign(log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, z.real()),
          atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

// clang-format off
template <class T> complex<T> sin(complex<T> z) { return turned_back(sinh(turned(z))); }
template <class T> complex<T> cos(complex<T> z) { return cosh(turned(z)); }
template <class T> complex<T> tan(complex<T> z) { return turned_back(tanh(turned(z))); }
template <class T> complex<T> asinh(complex<T> z) { return turned_back(asin(turned(z))); }
template <class T> complex<T> atan(complex<T> z) { return turned_back(atanh(turned(z))); }
// clang-format on

}  // namespace std
