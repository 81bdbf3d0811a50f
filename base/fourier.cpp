#include "base/fourier.h"

#include <algorithm>
#include <kissfft/kissfft.hh>
#include <numbers>

namespace hr {
namespace {

using Complex = Fourier::Complex;

/// For each thread.
constexpr std::size_t kKeptPlans = 16;
constexpr std::size_t kKeptBytes = std::size_t{64} << 20;

/// Without the standard's search for infinities.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// `exp(-pi i step / steps)`.
Complex half_turn(std::size_t step, std::size_t steps) {
  return std::polar(1.0, -std::numbers::pi * (static_cast<double>(step) / steps));
}

/// KissFFT spends p products on each element for a prime factor p above 5. Past this sum of such
/// factors, two longer transforms are cheaper.
bool has_small_factors(std::size_t size) {
  constexpr std::size_t kMostProducts = 32;
  std::size_t products = 0;
  for (std::size_t factor = 2; factor <= kMostProducts; ++factor) {
    for (; size % factor == 0; size /= factor) {
      products += factor > 5 ? factor : 0;
    }
  }
  return size == 1 && products <= kMostProducts;
}

/// The first number from `least` on with no prime factor above 5.
std::size_t next_smooth(std::size_t least) {
  std::size_t best = 2 * least;
  for (std::size_t fives = 1; fives < best; fives *= 5) {
    for (std::size_t odd = fives; odd < best; odd *= 3) {
      std::size_t size = odd;
      while (size < least) {
        size *= 2;
      }
      best = std::min(best, size);
    }
  }
  return best;
}

}  // namespace

/// A complex transform of `size`. One with large factors is Bluestein's: a convolution with a
/// chirp, made by transforms of the `padded` size.
struct Fourier::Plan {
  Plan(std::size_t count, bool halved)
      : size(count),
        padded(has_small_factors(size) ? size : next_smooth(2 * size - 1)),
        butterflies(padded, false) {
    for (std::size_t k = 0; halved && k <= size / 2; ++k) {
      twiddles.push_back(half_turn(k, size));
    }
    if (padded == size) {
      return;
    }
    std::vector<Complex> taps(padded);
    // The square of k is kept below a whole turn in integers, where that is exact.
    for (std::size_t k = 0, square = 0; k < size; square = (square + 2 * k++ + 1) % (2 * size)) {
      chirp.push_back(half_turn(square, size));
      taps[k] = taps[(padded - k) % padded] = std::conj(chirp[k]) / static_cast<double>(padded);
    }
    filter.resize(padded);
    butterflies.transform(taps.data(), filter.data());
  }

  std::size_t bytes() const {
    return (padded + twiddles.size() + chirp.size() + filter.size()) * sizeof(Complex);
  }

  std::size_t size;
  std::size_t padded;
  kissfft<double> butterflies;

  /// These join the transforms of the even and the odd samples of a real line of twice the size.
  std::vector<Complex> twiddles;
  std::vector<Complex> chirp;
  std::vector<Complex> filter;
};

std::shared_ptr<const Fourier::Plan> Fourier::plan_for(std::size_t size, bool halved) {
  // The latest first.
  thread_local std::vector<std::shared_ptr<const Plan>> kept;
  const auto found = std::ranges::find_if(kept, [&](const auto& plan) {
    return plan->size == size && (!halved || !plan->twiddles.empty());
  });
  if (found != kept.end()) {
    std::rotate(kept.begin(), found, found + 1);
    return kept.front();
  }
  auto plan = std::make_shared<const Plan>(size, halved);
  if (plan->bytes() <= kKeptBytes) {
    kept.insert(kept.begin(), plan);
    std::size_t count = 0;
    std::size_t bytes = 0;
    while (count < std::min(kept.size(), kKeptPlans) &&
           bytes + kept[count]->bytes() <= kKeptBytes) {
      bytes += kept[count++]->bytes();
    }
    kept.resize(count);
  }
  return plan;
}

Fourier::Fourier(std::int64_t length, bool real) : length_(static_cast<std::size_t>(length)) {
  const bool halved = real && length_ % 2 == 0;
  plan_ = plan_for(halved ? length_ / 2 : length_, halved);
  lines_.resize(real ? 2 * plan_->size : 0);
  padded_.resize(2 * plan_->filter.size());
}

void Fourier::forward(const Complex* signal, Complex* spectrum) {
  const Plan& plan = *plan_;
  if (plan.chirp.empty()) {
    plan.butterflies.transform(signal, spectrum);
    return;
  }
  Complex* before = padded_.data();
  Complex* after = before + plan.padded;
  std::fill(std::transform(signal, signal + plan.size, plan.chirp.begin(), before, times), after,
            Complex());
  plan.butterflies.transform(before, after);
  for (std::size_t k = 0; k < plan.padded; ++k) {
    before[k] = std::conj(times(after[k], plan.filter[k]));
  }
  plan.butterflies.transform(before, after);
  for (std::size_t k = 0; k < plan.size; ++k) {
    spectrum[k] = times(std::conj(after[k]), plan.chirp[k]);
  }
}

void Fourier::forward_real(const double* signal, Complex* spectrum) {
  const std::size_t size = plan_->size;
  Complex* before = lines_.data();
  Complex* after = before + size;
  if (size == length_) {
    std::copy_n(signal, size, before);
    forward(before, after);
    std::copy_n(after, size / 2 + 1, spectrum);
    spectrum[0].imag(0);
    return;
  }
  // The even samples are the real parts of one line, and the odd ones its imaginary parts.
  std::copy_n(signal, length_, reinterpret_cast<double*>(before));
  forward(before, after);
  spectrum[0] = after[0].real() + after[0].imag();
  spectrum[size] = after[0].real() - after[0].imag();
  for (std::size_t k = 1; k <= size / 2; ++k) {
    const Complex mirror = std::conj(after[size - k]);
    const Complex even = 0.5 * (after[k] + mirror);
    const Complex turned = 0.5 * times(after[k] - mirror, plan_->twiddles[k]);
    const Complex odd(turned.imag(), -turned.real());
    spectrum[k] = even + odd;
    spectrum[size - k] = std::conj(even - odd);
  }
}

void Fourier::inverse_real(const Complex* spectrum, double* signal) {
  const std::size_t size = plan_->size;
  Complex* before = lines_.data();
  Complex* after = before + size;
  if (size == length_) {
    before[0] = spectrum[0].real();
    for (std::size_t k = 1; k <= size / 2; ++k) {
      before[k] = std::conj(spectrum[k]);
      before[size - k] = spectrum[k];
    }
    forward(before, after);
    std::transform(after, after + size, signal, [](Complex z) { return z.real(); });
    return;
  }
  const double first = spectrum[0].real();
  const double last = spectrum[size].real();
  before[0] = {first + last, last - first};
  for (std::size_t k = 1; k <= size / 2; ++k) {
    const Complex own = std::conj(spectrum[k]);
    const Complex even = own + spectrum[size - k];
    const Complex turned = times(own - spectrum[size - k], plan_->twiddles[k]);
    const Complex odd(turned.imag(), -turned.real());
    before[k] = even + odd;
    before[size - k] = std::conj(even - odd);
  }
  forward(before, after);
  for (std::size_t k = 0; k < size; ++k) {
    signal[2 * k] = after[k].real();
    signal[2 * k + 1] = -after[k].imag();
  }
}

}  // namespace hr
