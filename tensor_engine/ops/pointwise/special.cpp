/// The logistic function, and the functions of statistics.
#include <array>
#include <numbers>
#include <optional>

#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/elements/special.h"
#include "tensor_engine/ops/pointwise/stages.h"

namespace hr::ops {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::pi;
using std::numbers::sqrt2;

constexpr Traits kScalarFunction = kFloating | kSlow;

Kernel logistic_kernel() {
  const auto before = []<class T>(T x) -> T { return -x; };
  const auto after = []<class T>(T power, T /*x*/) -> T { return 1 / (1 + power); };
  return with_stages<Staged<decltype(before), decltype(kExpOfBlock), decltype(after)>>(
      kernel_of<kComplexes, kFloating>("sigmoid", element::Sigmoid()));
}

Kernel logit_kernel() {
  const auto after = []<class T>(T logarithm, T /*x*/, T /*low*/, T /*high*/) -> T {
    return logarithm;
  };
  return with_stages<Staged<element::Odds, decltype(kLogOfBlock), decltype(after)>>(
      Kernel("logit", kFloating, 3, functor_of<element::Logit>()));
}

/// For float32, erfinv(x) / x is a polynomial in a function of log(1 - x²). It was fitted to the
/// exact values by least squares, and is within 5e-8 of them.
constexpr std::array kInverseErf{1496.9603026,   -1867.9633441, 145.96516894, 643.55303027,
                                 -67.646119757,  -254.62890694, 89.543106453, 25.336333385,
                                 -0.92856575684, -19.670954963, 9.2502120482, -2.2420706498,
                                 4.0240457801,   -4.4364241894, 2.0367807109};

Kernel inverse_erf_kernel() {
  const auto before = []<class T>(T x) -> T { return (1 - x) * (1 + x); };
  const auto after = []<class T>(T logarithm, T x) -> T {
    const double u = 8 / (8 - static_cast<double>(logarithm)) - 0.625;
    double ratio = 0;
#pragma GCC unroll 32
    for (const double coefficient : kInverseErf) {
      ratio = ratio * u + coefficient;
    }
    return x * element::pick(std::abs(x) == 1, element::kInfinity<T>, static_cast<T>(ratio));
  };
  return with_stages<Staged<decltype(before), decltype(kLogOfBlock), decltype(after)>,
                     cpu::set_of(DType::float32)>(
      kernel_of<kFloats, kScalarFunction>("erfinv", element::InverseErf()));
}

void define_logistic() {
  with_kernel(define_pointwise("sigmoid[_](Tensor self)", "`1 / (1 + exp(-self))`."),
              logistic_kernel())
      .derivative("self: result", _sigmoid_backward);

  define_map<kInexact>("_sigmoid_backward(Tensor grad, Tensor output)",
                       "`grad * conj(output * (1 - output))`.", element::SigmoidBackward())
      .derivative("grad: output",
                  [](const Tensor& outer, const Tensor& y) {
                    return _sigmoid_backward(outer, conjugate(y));
                  })
      .derivative("output: grad, output",
                  [](const Tensor& outer, const Tensor& grad, const Tensor& y) {
                    return chain(grad, outer * (1 - y * 2));
                  });

  define_pointwise("logit[_](Tensor self, float? eps=None)",
                   "`log(p / (1 - p))`, where p is `self` kept `eps` away from 0 and 1.")
      .writer([](const Tensor& offer, const Tensor& self, std::optional<double> eps) {
        static const Kernel kernel = logit_kernel();
        const double low = eps && *eps >= 0 ? *eps : -element::kInfinity<double>;
        return kernel(offer, {&self}, {low, 1 - low});
      })
      .anywhere()
      .derivative("self: self, eps",
                  [](const Tensor& grad, const Tensor& self, std::optional<double> eps) {
                    const bool bounded = eps && *eps >= 0;
                    const double low = bounded ? *eps : 0;
                    return where((self < low) | (self > 1 - low),
                                 bounded ? 0 : element::kNaN<double>, grad / (self * (1 - self)));
                  });

  define_map<kInexact, kScalarFunction>(
      "sinc[_](Tensor self)", "`sin(pi * self) / (pi * self)`, and 1 at zero.", element::Sinc())
      .derivative("self: self", [](const Tensor& grad, const Tensor& self) {
        // Its series stands in at zero, so that the second derivative is right there too.
        const Tensor zero = self == 0;
        const Tensor x = where(zero, 1, self);
        return chain(grad, where(zero, self * (-pi * pi / 3), (cos(x * pi) - sinc(x)) / x));
      });

  define_map<kFloats, kScalarFunction>("entr(Tensor input)",
                                       "`-input * log(input)`, 0 at zero and minus infinity below.",
                                       element::Entropy())
      .derivative("input: input",
                  [](const Tensor& grad, const Tensor& x) { return grad * (-1 - log(x)); });
}

void define_gaussian() {
  define_map<kFloats, kFloating | kLibrary>("erf[_](Tensor self)", "The error function.",
                                            element::Erf())
      .derivative("self: self", [](const Tensor& grad, const Tensor& x) {
        return exp(-(x * x)) * (2 * inv_sqrtpi) * grad;
      });

  define_map<kFloats, kFloating | kLibrary>(
      "erfc[_](Tensor self)", "`1 - erf(self)`, accurate for large values.", element::Erfc())
      .derivative("self: self", [](const Tensor& grad, const Tensor& x) {
        return exp(-(x * x)) * (-2 * inv_sqrtpi) * grad;
      });

  define_map<kFloats, kScalarFunction>("erfcx(Tensor input)",
                                       "`exp(input ** 2) * erfc(input)`, without overflow.",
                                       element::ScaledErfc())
      .derivative("input: input, result", [](const Tensor& grad, const Tensor& x, const Tensor& y) {
        return (x * y - inv_sqrtpi) * 2 * grad;
      });

  with_kernel(define_pointwise("erfinv[_](Tensor self)", "The inverse of the error function."),
              inverse_erf_kernel())
      .derivative("self: result",
                  [](const Tensor& grad, const Tensor& y) {
                    return exp(y * y) * (0.5 / inv_sqrtpi) * grad;
                  })
      .autocast(dispatch::kSingleOnGpu);

  define_pointwise("ndtr(Tensor input)", "The standard normal distribution function.")
      .composite([](const Tensor& x) { return erfc(x * (-1 / sqrt2)) * 0.5; });

  define_map<kFloats, kScalarFunction>(
      "log_ndtr(Tensor input)", "The logarithm of the standard normal distribution function.",
      element::LogNormalDistribution())
      .derivative("input: input, result", [](const Tensor& grad, const Tensor& x, const Tensor& y) {
        return exp(-(y + x * x / 2)) * (inv_sqrtpi / sqrt2) * grad;
      });

  define_map<kFloats, kScalarFunction>("ndtri(Tensor input)",
                                       "The quantiles of the standard normal distribution.",
                                       element::NormalQuantile())
      .derivative("input: result", [](const Tensor& grad, const Tensor& y) {
        return exp(y * y / 2) * (sqrt2 / inv_sqrtpi) * grad;
      });
}

void define_gammas() {
  define_map<kFloats, kScalarFunction>("lgamma[_](Tensor self)",
                                       "The logarithm of the gamma function's magnitude.",
                                       element::LogGamma())
      .derivative("self: self",
                  [](const Tensor& grad, const Tensor& x) { return grad * digamma(x); });

  define_pointwise("mvlgamma[_](Tensor self, int p)",
                   "The logarithm of the multivariate gamma function of dimension `p`.")
      .composite([](const Tensor& self, std::int64_t p) {
        require(p >= 1, "mvlgamma: p must be at least 1, not {}", p);
        require(self.dtype() != DType::boolean, "mvlgamma does not support bool");
        const DType dtype = is_integral(self.dtype()) ? get_default_dtype() : self.dtype();
        const Tensor halves = arange(p, {.dtype = cpu::compute_dtype(dtype)}) * 0.5;
        const auto order = static_cast<double>(p);
        return to(
            sum(lgamma(unsqueeze(self, -1) - halves), -1) + order * (order - 1) * std::log(pi) / 4,
            dtype);
      });

  define_map<kFloats, kScalarFunction>("digamma[_](Tensor self)", "The derivative of `lgamma`.",
                                       element::Psi())
      .derivative("self: self",
                  [](const Tensor& grad, const Tensor& x) { return grad * polygamma(x, 1); });

  define_pointwise("Tensor.polygamma[_](Tensor self, int n)",
                   "The derivative of order `n` of `digamma`.")
      .writer([](const Tensor& offer, const Tensor& self, std::int64_t n) {
        static const Kernel kernel =
            kernel_of<kFloats, kScalarFunction>("polygamma", element::PsiDerivative());
        require(n >= 0, "polygamma: n must not be negative, but is {}", n);
        return kernel(offer, {&self}, {n});
      })
      .anywhere()
      .derivative("self: self, n", [](const Tensor& grad, const Tensor& x, std::int64_t n) {
        return grad * polygamma(x, element::plus<std::int64_t>(n, 1));
      });

  define_pointwise("polygamma(int n, Tensor input)", "The derivative of order `n` of `digamma`.")
      .composite([](std::int64_t n, const Tensor& input) { return polygamma(input, n); });

  define_map<kFloats, kScalarFunction>("zeta(Operand input, Operand other)",
                                       "The Hurwitz zeta function.", element::Zeta())
      .derivative("input",
                  [](const Tensor& /*grad*/) -> Tensor {
                    throw Error("zeta has no derivative for its first argument");
                  })
      .derivative("other: input, other", [](const Tensor& grad, const Tensor& s, const Tensor& q) {
        const Tensor order = to(s, grad.dtype());
        return grad * -order * zeta(order + 1, q);
      });
}

/// `i0 - i1 / x`, or the same of the scaled functions, with its limit at zero.
Tensor slope_of_first(const Tensor& x, const Tensor& zeroth, const Tensor& first) {
  const Tensor zero = x == 0;
  return where(zero, 0.5, zeroth - first / where(zero, 1, x));
}

void define_bessel() {
  define_map<kFloats, kScalarFunction>(
      "i0[_](Tensor self)", "The modified Bessel function of the first kind and order 0.",
      element::Bessel0())
      .derivative("self: self", [](const Tensor& grad, const Tensor& x) { return grad * i1(x); });

  define_map<kFloats, kScalarFunction>("i0e(Tensor input)", "`exp(-abs(input)) * i0(input)`.",
                                       element::ScaledBessel0())
      .derivative("input: input, result", [](const Tensor& grad, const Tensor& x, const Tensor& y) {
        return grad * (i1e(x) - sgn(x) * y);
      });

  define_map<kFloats, kScalarFunction>(
      "i1(Tensor input)", "The modified Bessel function of the first kind and order 1.",
      element::Bessel1())
      .derivative("input: input, result", [](const Tensor& grad, const Tensor& x, const Tensor& y) {
        return grad * slope_of_first(x, i0(x), y);
      });

  define_map<kFloats, kScalarFunction>("i1e(Tensor input)", "`exp(-abs(input)) * i1(input)`.",
                                       element::ScaledBessel1())
      .derivative("input: input, result", [](const Tensor& grad, const Tensor& x, const Tensor& y) {
        return grad * (slope_of_first(x, i0e(x), y) - sgn(x) * y);
      });
}

const Definitions kDefinitions([] {
  define_logistic();
  define_gaussian();
  define_gammas();
  define_bessel();
});

}  // namespace
}  // namespace hr::ops
