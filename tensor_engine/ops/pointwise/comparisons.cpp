#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("eq[_](Operand self, Operand other)", "`self == other`.");
  define("ne[_](Operand self, Operand other)", "`self != other`.");
  define("lt[_](Operand self, Operand other)", "`self < other`.");
  define("le[_](Operand self, Operand other)", "`self <= other`.");
  define("gt[_](Operand self, Operand other)", "`self > other`.");
  define("ge[_](Operand self, Operand other)", "`self >= other`.");
  define("isnan(Tensor self)", "Whether an element is NaN.");
  define("isinf(Tensor self)", "Whether an element is infinite.");
  define("isfinite(Tensor self)", "Whether an element is neither NaN nor infinite.");
  define("isposinf(Tensor self)", "Whether an element is plus infinity.");
  define("isneginf(Tensor self)", "Whether an element is minus infinity.");
  define("isreal(Tensor self)", "Whether an element's imaginary part is zero.");
  define(
      "isclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool "
      "equal_nan=False)",
      "`abs(self - other) <= atol + rtol * abs(other)`.");
  define(
      "allclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool "
      "equal_nan=False) -> bool",
      "Whether `isclose` holds everywhere.");
  define("equal(Tensor self, Tensor other) -> bool",
         "Whether the shapes and all the elements are equal.");
});

}  // namespace
}  // namespace hr::ops
