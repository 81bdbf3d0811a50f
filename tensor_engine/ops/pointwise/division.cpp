/// Quotients and remainders.
#include <numeric>
#include <optional>
#include <string>

#include "base/text.h"
#include "tensor_engine/ops/pointwise/elements.h"
#include "tensor_engine/ops/pointwise/kernel.h"

namespace hr::ops {
namespace {

using namespace element;

/// The lowest integer divided by -1 wraps. `checked` has refused a divisor of zero.
template <class T>
T truncated_quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return is_negative(b) && b == static_cast<T>(-1) ? negative(a)
           : b == 0                                  ? b
                                                     : static_cast<T>(a / b);
  } else {
    return std::trunc(a / b);
  }
}

template <class T>
T truncated_rest(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return plus(a, negative(times(truncated_quotient(a, b), b)));
  } else {
    if constexpr (std::is_same_v<T, float>) {
      // With a small quotient every step is exact in double, and far quicker than fmod.
      const double quotient = static_cast<double>(a) / b;
      if (std::abs(quotient) < 0x1p26 && std::isfinite(b)) {
        const double rest = a - static_cast<double>(static_cast<std::int32_t>(quotient)) * b;
        return std::copysign(static_cast<float>(rest), a);
      }
    }
    return std::fmod(a, b);
  }
}

/// Whether rounding towards zero went up.
template <class T>
bool rounded_up(T rest, T divisor) {
  return (rest != 0) & (is_negative(rest) != is_negative(divisor));
}

/// Python's `//`.
template <class T>
T floored_quotient(T a, T b) {
  const T rest = truncated_rest(a, b);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(truncated_quotient(a, b) - static_cast<T>(rounded_up(rest, b)));
  } else {
    if (b == 0) {
      return a / b;
    }
    const T nearly_whole = (a - rest) / b - static_cast<T>(rounded_up(rest, b));
    const T whole = std::floor(nearly_whole);
    return nearly_whole == 0 ? std::copysign(T(0), a / b)
                             : whole + static_cast<T>(nearly_whole - whole > 0.5F);
  }
}

template <class T>
Bits<T> magnitude(T x) {
  return is_negative(x) ? 0 - static_cast<Bits<T>>(x) : static_cast<Bits<T>>(x);
}

/// A division that refuses an integer divisor of zero, before anything is written.
template <Traits kTraits, class F>
Definition define_division(std::string_view schema, std::string_view summary, const char* name,
                           F functor) {
  Kernel kernel = kernel_of < kIntegers, kTraits | kSlow > (name, functor);
  add_loops<kFloats, kTraits, F>(kernel);
  return define_pointwise(schema, summary)
      .writer([kernel, name](const Tensor& offer, const Tensor& self, const Tensor& other) {
        const DType dtype = result_type({&self, &other});
        require(!is_integral(dtype) || self.numel() == 0 || !has_zero(other, dtype),
                "{}: ZeroDivisionError: an integer is divided by zero", name);
        return kernel(offer, {&self, &other});
      });
}

void define_quotients() {
  define_map<kInexact, kFloating | kFineScalars>(
      "div[_](Operand self, Operand other)", "`self / other`, which is floating even for integers.",
      []<class T>(T a, T b) -> T { return over(a, b); })
      .also("divide")
      .derivative("self: other", chain_over)
      .derivative("other: self, other",
                  [](const Tensor& grad, const Tensor& self, const Tensor& other) {
                    return chain(-grad, self / other / other);
                  });

  define_pointwise("div[_](Operand self, Operand other, *, str? rounding_mode)",
                   "`self / other`, rounded towards zero by 'trunc' and down by 'floor'.")
      .also("divide")
      .composite(
          [](const Tensor& self, const Tensor& other, const std::optional<std::string>& mode) {
            if (!mode) {
              return div(self, other);
            }
            require(*mode == "trunc" || *mode == "floor",
                    "div: rounding_mode must be None, 'trunc' or 'floor', not {}", quote(*mode));
            return *mode == "trunc" ? _trunc_divide(self, other) : floor_divide(self, other);
          });

  define_pointwise("true_divide[_](Operand self, Operand other)",
                   "`self / other`, never rounded to an integer.")
      .composite([](const Tensor& self, const Tensor& other) { return div(self, other); });

  define_division<kFineScalars>("_trunc_divide(Operand self, Operand other)",
                                "`self / other`, rounded towards zero.", "div",
                                []<class T>(T a, T b) -> T { return truncated_quotient(a, b); })
      .derivative("self", zero_gradient)
      .derivative("other", zero_gradient);

  define_division<kFineScalars>("floor_divide[_](Operand self, Operand other)",
                                "`self / other`, rounded down.", "floor_divide",
                                []<class T>(T a, T b) -> T { return floored_quotient(a, b); })
      .derivative("self", zero_gradient)
      .derivative("other", zero_gradient);
}

void define_rests() {
  define_division<0>("fmod[_](Operand self, Operand other)",
                     "The remainder of a division, with the sign of `self`.", "fmod",
                     []<class T>(T a, T b) -> T { return truncated_rest(a, b); })
      .derivative("self", same_gradient)
      .derivative("other: self, other",
                  [](const Tensor& grad, const Tensor& self, const Tensor& other) {
                    return -grad * _trunc_divide(self, other);
                  });

  define_division<0>("remainder[_](Operand self, Operand other)",
                     "The remainder of a division, with the sign of `other`.", "remainder",
                     []<class T>(T a, T b) -> T {
                       const T rest = truncated_rest(a, b);
                       return rounded_up(rest, b) ? plus(rest, b) : rest;
                     })
      .derivative("self", same_gradient)
      .derivative("other: self, other",
                  [](const Tensor& grad, const Tensor& self, const Tensor& other) {
                    return -grad * floor_divide(self, other);
                  });

  define_map<kInexact, kFloating>("reciprocal[_](Tensor self)", "`1 / self`.",
                                  []<class T>(T x) -> T { return over(T(1), x); })
      .derivative("self: result", [](const Tensor& grad, const Tensor& result) {
        return chain(-grad, result * result);
      });

  define_map<kIntegers, kSlow>(
      "gcd[_](Tensor self, Tensor other)", "The greatest common divisor.",
      []<class T>(T a, T b) -> T { return static_cast<T>(std::gcd(magnitude(a), magnitude(b))); })
      .constant();

  define_map<kIntegers, kSlow>(
      "lcm[_](Tensor self, Tensor other)", "The least common multiple.",
      []<class T>(T a, T b) -> T {
        const Bits<T> common = std::gcd(magnitude(a), magnitude(b));
        const auto multiple =
            static_cast<T>(common == 0 ? 0 : magnitude(a) / common * magnitude(b));
        return sizeof(T) < 4 ? multiple : static_cast<T>(magnitude(multiple));
      })
      .constant();
}

const Definitions kDefinitions([] {
  define_quotients();
  define_rests();
});

}  // namespace
}  // namespace hr::ops
