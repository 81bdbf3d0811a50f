/// Powers, roots and logarithms.
#include <numbers>

#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/elements/arithmetic.h"
#include "tensor_engine/elements/powers.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/pointwise/stages.h"

namespace hr::ops {
namespace {

using std::numbers::ln10;
using std::numbers::ln2;

template <bool kBinary>
Kernel log_of_sum_kernel(const Kernel& others) {
  using Whole = element::LogOfSum<kBinary>;
  const auto soften = [](auto* x, std::int64_t count) {
    cpu::exp(x, x, count);
    cpu::log1p(x, x, count);
  };
  return with_stages<Staged<typename Whole::Gap, decltype(soften), typename Whole::Total>>(others);
}

/// The vector function can miss a whole result by a place, and people count digits with it.
Kernel decimal_logarithm_kernel() {
  const auto middle = [](auto* x, std::int64_t count) { cpu::log10(x, x, count); };
  const auto doubt = []<class T>(T y, T /*x*/) -> T {
    return element::pick(
        std::abs(y - std::rint(y)) < 8 * std::numeric_limits<T>::epsilon() * std::abs(y),
        element::kNaN<T>, y);
  };
  using Quick = Staged<decltype(kUnchanged), decltype(middle), decltype(doubt)>;
  return with_stages<Mended<Quick, element::Log10>>(
      kernel_of<kComplexes, kFloating>("log10", element::Log10()));
}

/// The exponents that have a quicker, or a more exact, way than the general one. Else undefined.
Tensor simple_power(const Tensor& offer, const Tensor& base, const Scalar& exponent) {
  static const Kernel squared = kernel_of<kNumbers>("pow", element::Square());
  static const Kernel cubed = kernel_of<kInexact>("pow", element::Cube());
  if (exponent == 2) {
    return squared(offer, {&base});
  }
  if (exponent == 0 || exponent == 1) {
    Tensor result = clone(base);
    return exponent == 0 ? fill_(result, 1) : result;
  }
  if (is_integral(base.dtype())) {
    require(exponent.to_int() > 0, "pow: integers cannot be raised to a negative integer power");
    return {};
  }
  if (exponent == 3) {
    return cubed(offer, {&base});
  }
  if (exponent == 0.5 || exponent == -0.5) {
    return exponent == 0.5 ? sqrt(base) : rsqrt(base);
  }
  if (exponent == -2 && cpu::compute_dtype(base.dtype()) == base.dtype()) {
    return reciprocal_(squared({}, {&base}));
  }
  return exponent == -1 ? reciprocal(base) : Tensor();
}

Tensor raised(const Tensor& offer, const Tensor& self, const Tensor& exponent) {
  static const Kernel kernel = kernel_of<kNumbers, kLibrary>("pow", element::Power());
  if (is_number(exponent) && !is_number(self)) {
    const Tensor base = device::converted(self, result_type({&self, &exponent}));
    if (is_integral(base.dtype())) {
      cpu::check_fits("pow", exponent.item(), base.dtype());
    }
    if (Tensor result = simple_power(offer, base, exponent.item()); result.defined()) {
      return result;
    }
  }
  return kernel(offer, {&self, &exponent});
}

Tensor base_gradient(const Tensor& grad, const Tensor& self, const Tensor& exponent) {
  if (!is_number(exponent)) {
    const Tensor wide = to(exponent, grad.dtype());
    return where(exponent == 0, 0, chain(grad, wide * pow(self, wide - 1)));
  }
  const Scalar value = exponent.item();
  if (value == 0) {
    return zero_gradient(grad);
  }
  const Scalar lower =
      is_complex(value.dtype()) ? Scalar(value.to_complex() - 1.0) : value.to_double() - 1;
  return chain(grad, (lower == 1 ? self : pow(self, lower)) * value);
}

Tensor exponent_gradient(const Tensor& grad, const Tensor& self, const Tensor& exponent,
                         const Tensor& result) {
  const Tensor base = to(self, result.dtype());
  const Tensor flat =
      is_complex(exponent.dtype()) ? (imag(exponent) == 0) & (real(exponent) >= 0) : exponent >= 0;
  return chain(grad, where((base == 0) & flat, 0, result * log(base)));
}

void define_powers() {
  define_pointwise("pow[_](Operand self, Operand exponent)", "`self` to the power of `exponent`.")
      .writer(raised)
      .anywhere()
      .derivative("self: self, exponent", base_gradient)
      .derivative("exponent: self, exponent, result", exponent_gradient)
      .autocast(dispatch::kSingleOnGpu);

  define_pointwise("float_power[_](Operand self, Operand exponent)",
                   "A power, in double precision.")
      .composite([](const Tensor& self, const Tensor& exponent) {
        const DType dtype = is_complex(self.dtype()) || is_complex(exponent.dtype())
                                ? DType::complex128
                                : DType::float64;
        return pow(to(self, dtype), is_number(exponent) ? exponent : to(exponent, dtype));
      });

  define_map<kInexact, kFloating | kLibrary>("sqrt[_](Tensor self)", "The square root.",
                                             element::Sqrt())
      .derivative("self: result", [](const Tensor& grad, const Tensor& result) {
        return chain_over(grad, result * 2);
      });

  define_map<kInexact, kFloating | kLibrary>("rsqrt[_](Tensor self)", "`1 / sqrt(self)`.",
                                             element::InverseSqrt())
      .derivative("self: result",
                  [](const Tensor& grad, const Tensor& result) {
                    return chain(grad * -0.5, pow(result, 3));
                  })
      .autocast(dispatch::kSingleOnGpu);

  define_map<kInexact, kFloating | kLibrary>("exp[_](Tensor self)", "e to the power of `self`.",
                                             element::Exp())
      .derivative("self: result",
                  [](const Tensor& grad, const Tensor& result) { return chain(grad, result); })
      .autocast(dispatch::kSingleOnGpu);

  define_map<kInexact, kFloating | kLibrary>("exp2[_](Tensor self)", "2 to the power of `self`.",
                                             element::Exp2())
      .derivative("self: result", [](const Tensor& grad, const Tensor& result) {
        return chain(grad, result) * ln2;
      });

  define_map<kInexact, kFloating | kLibrary>(
      "expm1[_](Tensor self)", "`exp(self) - 1`, accurate near zero.", element::Expm1())
      .derivative("self: result",
                  [](const Tensor& grad, const Tensor& result) { return chain(grad, result + 1); })
      .autocast(dispatch::kSingleOnGpu);
}

void define_logarithms() {
  define_map<kInexact, kFloating | kLibrary>("log[_](Tensor self)", "The natural logarithm.",
                                             element::Log())
      .derivative("self: self", chain_over)
      .autocast(dispatch::kSingleOnGpu);

  define_map<kInexact, kFloating | kLibrary>("log2[_](Tensor self)", "The logarithm to base 2.",
                                             element::Log2())
      .derivative("self: self", [](const Tensor& grad,
                                   const Tensor& self) { return chain_over(grad, self * ln2); })
      .autocast(dispatch::kSingleOnGpu);

  with_kernel(define_pointwise("log10[_](Tensor self)", "The logarithm to base 10."),
              decimal_logarithm_kernel())
      .derivative("self: self", [](const Tensor& grad,
                                   const Tensor& self) { return chain_over(grad, self * ln10); })
      .autocast(dispatch::kSingleOnGpu);

  define_map<kInexact, kFloating | kLibrary>(
      "log1p[_](Tensor self)", "`log(1 + self)`, accurate near zero.", element::Log1p())
      .derivative("self: self",
                  [](const Tensor& grad, const Tensor& self) { return chain_over(grad, self + 1); })
      .autocast(dispatch::kSingleOnGpu);

  const auto share = [](const Tensor& grad, const Tensor& own, const Tensor& other) {
    return chain_over(grad, 1 + exp(other - own));
  };
  with_kernel(
      define_pointwise("logaddexp(Tensor self, Tensor other)",
                       "`log(exp(self) + exp(other))`, without overflow."),
      log_of_sum_kernel<false>(kernel_of<kComplexes>("logaddexp", element::LogOfSum<false>())))
      .derivative("self: self, other", share)
      .derivative("other: other, self", share);

  const auto share2 = [](const Tensor& grad, const Tensor& own, const Tensor& other) {
    return grad / (1 + exp2(other - own));
  };
  with_kernel(
      define_pointwise("logaddexp2(Tensor self, Tensor other)",
                       "`log2(exp2(self) + exp2(other))`, without overflow."),
      log_of_sum_kernel<true>(Kernel("logaddexp2", 0, 2, functor_of<element::LogOfSum<true>>())))
      .derivative("self: self, other", share2)
      .derivative("other: other, self", share2);

  define_map<kFloats, kFloating | kSlow>("xlogy[_](Operand self, Operand other)",
                                         "`self * log(other)`, and 0 where `self` is 0.",
                                         element::TimesLog())
      .derivative("self: self, other",
                  [](const Tensor& grad, const Tensor& x, const Tensor& y) {
                    return where((x == 0) & (y <= 0), 0, xlogy(grad, y));
                  })
      .derivative("other: self, other", [](const Tensor& grad, const Tensor& x, const Tensor& y) {
        return grad * x / y;
      });

  define_map<kFloats, kFloating | kSlow>("xlog1py(Operand input, Operand other)",
                                         "`input * log1p(other)`, and 0 where `input` is 0.",
                                         element::TimesLog1p())
      .derivative("input: input, other",
                  [](const Tensor& grad, const Tensor& x, const Tensor& y) {
                    return where((x == 0) & (y <= -1), 0, xlog1py(grad, y));
                  })
      .derivative("other: input, other", [](const Tensor& grad, const Tensor& x, const Tensor& y) {
        return grad * x / (y + 1);
      });
}

void define_exponents() {
  define_pointwise("ldexp[_](Tensor self, Tensor other)", "`self * 2 ** other`.")
      .composite([](const Tensor& self, const Tensor& other) {
        if (is_floating(self.dtype()) && is_integral(other.dtype())) {
          // The power alone may be out of the dtype's range.
          return to(to(self, DType::float64) * pow(2.0, to(other, DType::float64)), self.dtype());
        }
        return self * pow(2.0, other);
      });

  define_pointwise("frexp(Tensor self) -> (mantissa, exponent)",
                   "Splits each number into a fraction and a power of two.")
      .kernel([](const Tensor& self) {
        static const Kernel mantissa = kernel_of<kFloats, kSlow>("frexp", element::Mantissa());
        static const Kernel exponent = kernel_of<kFloats, kSlow>("frexp", element::Exponent());
        return std::tuple(mantissa({}, {&self}), exponent({}, {&self}));
      })
      .anywhere()
      .derivative("self: exponent", [](const Tensor& grad, const Tensor& exponent) {
        return ldexp(grad, -exponent);
      });
}

const Definitions kDefinitions([] {
  define_powers();
  define_logarithms();
  define_exponents();
});

}  // namespace
}  // namespace hr::ops
