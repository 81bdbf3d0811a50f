/// Quotients and remainders.
#include <numeric>
#include <optional>
#include <string>

#include "base/text.h"
#include "tensor_engine/ops/pointwise/elements.h"
#include "tensor_engine/ops/pointwise/stages.h"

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
    return rounded_inwards(a / b);
  }
}

template <class T>
T truncated_rest(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return plus(a, negative(times(truncated_quotient(a, b), b)));
  } else {
    return std::fmod(a, b);
  }
}

/// Whether rounding towards zero went up.
template <class T>
bool rounded_up(T rest, T divisor) {
  return (rest != 0) & (is_negative(rest) != is_negative(divisor));
}

/// `fmod` of floats, or NaN unless the quotient is small enough for one fused step to be exact.
template <class T>
T quick_rest(T a, T b) {
  const T divisor = std::abs(b);
  const T quotient = std::abs(a) / divisor;
  const T nearest = std::fma(-std::rint(quotient), divisor, std::abs(a));
  const T rest = pick(nearest < 0, nearest + divisor, nearest);
  return pick(quotient < 0.5F / std::numeric_limits<T>::epsilon(), std::copysign(rest, a), kNaN<T>);
}

/// Python's `//`, given what a division towards zero leaves.
template <class T>
T floored_quotient(T a, T b, T rest) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(truncated_quotient(a, b) - static_cast<T>(rounded_up(rest, b)));
  } else {
    const T nearly = (a - rest) / b - pick(rounded_up(rest, b), T(1), T(0));
    const T below = rounded_down(nearly);
    const T whole = pick(nearly - below > 0.5F, below + 1, below);
    return pick(b == 0, a / b, pick(whole == 0, std::copysign(T(0), a / b), whole));
  }
}

/// The kernel of `F(a, b, truncated_rest(a, b))`.
template <Traits kTraits, class F>
Kernel rest_kernel(std::string_view name, F /*functor*/) {
  const auto quick = []<class T>(T a, T b) -> T { return F()(a, b, quick_rest(a, b)); };
  const auto exact = []<class T>(T a, T b) -> T { return F()(a, b, truncated_rest(a, b)); };
  return with_stages<Mended<Single<decltype(quick)>, decltype(exact)>>(
      kernel_of < kIntegers, kTraits | kSlow > (name, exact));
}

template <class T>
Bits<T> magnitude(T x) {
  return is_negative(x) ? 0 - static_cast<Bits<T>>(x) : static_cast<Bits<T>>(x);
}

/// A division that refuses an integer divisor of zero, before anything is written.
Definition define_division(std::string_view schema, std::string_view summary,
                           const Kernel& kernel) {
  return define_pointwise(schema, summary)
      .writer([kernel](const Tensor& offer, const Tensor& self, const Tensor& other) {
        const DType dtype = result_type({&self, &other});
        require(!is_integral(dtype) || self.numel() == 0 || !has_zero(other, dtype),
                "{}: ZeroDivisionError: an integer is divided by zero", kernel.name());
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

  define_division("_trunc_divide(Operand self, Operand other)",
                  "`self / other`, rounded towards zero.",
                  kernel_of<kReals, kFineScalars>(
                      "div", []<class T>(T a, T b) -> T { return truncated_quotient(a, b); }))
      .derivative("self", zero_gradient)
      .derivative("other", zero_gradient);

  define_division("floor_divide[_](Operand self, Operand other)", "`self / other`, rounded down.",
                  rest_kernel<kFineScalars>(
                      "floor_divide",
                      []<class T>(T a, T b, T rest) -> T { return floored_quotient(a, b, rest); }))
      .derivative("self", zero_gradient)
      .derivative("other", zero_gradient);
}

void define_rests() {
  define_division(
      "fmod[_](Operand self, Operand other)",
      "The remainder of a division, with the sign of `self`.",
      rest_kernel<0>("fmod", []<class T>(T /*a*/, T /*b*/, T rest) -> T { return rest; }))
      .derivative("self", same_gradient)
      .derivative("other: self, other",
                  [](const Tensor& grad, const Tensor& self, const Tensor& other) {
                    return -grad * _trunc_divide(self, other);
                  });

  define_division("remainder[_](Operand self, Operand other)",
                  "The remainder of a division, with the sign of `other`.",
                  rest_kernel<0>("remainder",
                                 []<class T>(T /*a*/, T b, T rest) -> T {
                                   return pick(rounded_up(rest, b), plus(rest, b), rest);
                                 }))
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
