/// The discrete Fourier transform of one line, in O(n log n) for any length. The engine and the
/// audio transforms share it.
///
/// Note [Fourier plans]
/// The butterflies are KissFFT's, always in double: its float32 form has twiddles that are off by
/// several units, and is no faster. One of its plans cannot serve two threads, so each thread keeps
/// its own last few. That takes no lock, which a fork could leave held.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace hr {

/// Unscaled transforms of one length. It must stay on the thread that made it. An argument's
/// memory may not overlap the other's.
class Fourier {
 public:
  using Complex = std::complex<double>;

  /// `length` is positive. With `real`, only the real transforms may be called, else only
  /// `forward`.
  Fourier(std::int64_t length, bool real);

  /// The exponent is negative. For the inverse, conjugate before and after.
  void forward(const Complex* signal, Complex* spectrum);

  /// To and from the first `length / 2 + 1` frequencies. The inverse ignores the imaginary parts
  /// that symmetry makes zero.
  void forward_real(const double* signal, Complex* spectrum);
  void inverse_real(const Complex* spectrum, double* signal);

 private:
  struct Plan;
  static std::shared_ptr<const Plan> plan_for(std::size_t size, bool halved);

  std::size_t length_;
  std::shared_ptr<const Plan> plan_;
  std::vector<Complex> lines_;
  std::vector<Complex> padded_;
};

}  // namespace hr
