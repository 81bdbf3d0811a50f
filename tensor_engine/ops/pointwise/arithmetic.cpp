#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("add[_](Operand self, Operand other, *, Scalar alpha=1)", "`self + alpha * other`.");
  define("sub[_](Operand self, Operand other, *, Scalar alpha=1)", "`self - alpha * other`.");
  define("rsub(Operand self, Operand other, *, Scalar alpha=1)", "`other - alpha * self`.");
  define("mul[_](Operand self, Operand other)", "`self * other`.");
  define("neg[_](Tensor self)", "`-self`.");
  define("positive(Tensor self) -> View", "The tensor itself.");
  define("square[_](Tensor self)", "`self * self`.");
  define("addcmul[_](Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1)",
         "`self + value * tensor1 * tensor2`.");
  define("addcdiv[_](Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1)",
         "`self + value * tensor1 / tensor2`.");
  define("lerp[_](Tensor self, Tensor end, Operand weight)", "`self + weight * (end - self)`.");
});

}  // namespace
}  // namespace hr::ops
