#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("pow[_](Operand self, Operand exponent)", "`self` to the power of `exponent`.");
  define("float_power[_](Operand self, Operand exponent)", "A power, in double precision.");
  define("sqrt[_](Tensor self)", "The square root.");
  define("rsqrt[_](Tensor self)", "`1 / sqrt(self)`.");
  define("exp[_](Tensor self)", "e to the power of `self`.");
  define("exp2[_](Tensor self)", "2 to the power of `self`.");
  define("expm1[_](Tensor self)", "`exp(self) - 1`, accurate near zero.");
  define("log[_](Tensor self)", "The natural logarithm.");
  define("log2[_](Tensor self)", "The logarithm to base 2.");
  define("log10[_](Tensor self)", "The logarithm to base 10.");
  define("log1p[_](Tensor self)", "`log(1 + self)`, accurate near zero.");
  define("logaddexp(Tensor self, Tensor other)",
         "`log(exp(self) + exp(other))`, without overflow.");
  define("logaddexp2(Tensor self, Tensor other)",
         "`log2(exp2(self) + exp2(other))`, without overflow.");
  define("xlogy[_](Operand self, Operand other)", "`self * log(other)`, and 0 where `self` is 0.");
  define("xlog1py(Operand input, Operand other)",
         "`input * log1p(other)`, and 0 where `input` is 0.");
  define("ldexp[_](Tensor self, Tensor other)", "`self * 2 ** other`.");
  define("frexp(Tensor self) -> (mantissa, exponent)",
         "Splits each number into a fraction and a power of two.");
});

}  // namespace
}  // namespace hr::ops
