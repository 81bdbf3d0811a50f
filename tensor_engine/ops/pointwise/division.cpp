/// Quotients and remainders.
#include <optional>
#include <string>

#include "base/text.h"
#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/elements/division.h"
#include "tensor_engine/ops/pointwise/stages.h"

namespace hr::ops {
namespace {

/// The kernel of `F(a, b, truncated_rest(a, b))`.
template <Traits kTraits, class F>
Kernel rest_kernel(std::string_view name, F /*functor*/) {
  using Exact = element::WithRest<F>;
  return with_stages<Mended<Single<element::WithQuickRest<F>>, Exact>>(
      kernel_of<kIntegers, (kTraits | kSlow)>(name, Exact()));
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
      })
      .anywhere();
}

void define_quotients() {
  define_map<kInexact, kFloating | kFineScalars>(
      "div[_](Operand self, Operand other)", "`self / other`, which is floating even for integers.",
      element::Quotient())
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
                  kernel_of<kReals, kFineScalars>("div", element::TruncatedQuotient()))
      .derivative("self", zero_gradient)
      .derivative("other", zero_gradient);

  define_division("floor_divide[_](Operand self, Operand other)", "`self / other`, rounded down.",
                  rest_kernel<kFineScalars>("floor_divide", element::FlooredQuotient()))
      .derivative("self", zero_gradient)
      .derivative("other", zero_gradient);
}

void define_rests() {
  define_division("fmod[_](Operand self, Operand other)",
                  "The remainder of a division, with the sign of `self`.",
                  rest_kernel<0>("fmod", element::TruncatedRest()))
      .derivative("self", same_gradient)
      .derivative("other: self, other",
                  [](const Tensor& grad, const Tensor& self, const Tensor& other) {
                    return -grad * _trunc_divide(self, other);
                  });

  define_division("remainder[_](Operand self, Operand other)",
                  "The remainder of a division, with the sign of `other`.",
                  rest_kernel<0>("remainder", element::FlooredRest()))
      .derivative("self", same_gradient)
      .derivative("other: self, other",
                  [](const Tensor& grad, const Tensor& self, const Tensor& other) {
                    return -grad * floor_divide(self, other);
                  });

  define_map<kInexact, kFloating>("reciprocal[_](Tensor self)", "`1 / self`.",
                                  element::Reciprocal())
      .derivative(
          "self: result",
          [](const Tensor& grad, const Tensor& result) { return chain(-grad, result * result); })
      .autocast(dispatch::kSingleOnGpu);

  define_map<kIntegers, kSlow>("gcd[_](Tensor self, Tensor other)", "The greatest common divisor.",
                               element::CommonDivisor())
      .constant();

  define_map<kIntegers, kSlow>("lcm[_](Tensor self, Tensor other)", "The least common multiple.",
                               element::CommonMultiple())
      .constant();
}

const Definitions kDefinitions([] {
  define_quotients();
  define_rests();
});

}  // namespace
}  // namespace hr::ops
