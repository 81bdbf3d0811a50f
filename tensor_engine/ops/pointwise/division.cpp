#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("div[_](Operand self, Operand other)",
         "`self / other`, which is floating even for integers.");
  define("div[_](Operand self, Operand other, *, str? rounding_mode)",
         "`self / other`, rounded towards zero by 'trunc' and down by 'floor'.");
  define("true_divide[_](Operand self, Operand other)",
         "`self / other`, never rounded to an integer.");
  define("_trunc_divide(Operand self, Operand other)", "`self / other`, rounded towards zero.");
  define("floor_divide[_](Operand self, Operand other)", "`self / other`, rounded down.");
  define("fmod[_](Operand self, Operand other)",
         "The remainder of a division, with the sign of `self`.");
  define("remainder[_](Operand self, Operand other)",
         "The remainder of a division, with the sign of `other`.");
  define("reciprocal[_](Tensor self)", "`1 / self`.");
  define("gcd[_](Tensor self, Tensor other)", "The greatest common divisor.");
  define("lcm[_](Tensor self, Tensor other)", "The least common multiple.");
});

}  // namespace
}  // namespace hr::ops
