#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("bitwise_not[_](Tensor self)", "`~self`.");
  define("bitwise_and[_](Operand self, Operand other)", "The bits that are set in both.");
  define("bitwise_or[_](Operand self, Operand other)", "The bits that are set in either.");
  define("bitwise_xor[_](Operand self, Operand other)", "The bits that are set in just one.");
  define("bitwise_left_shift[_](Operand self, Operand other)", "`self << other`.");
  define("bitwise_right_shift[_](Operand self, Operand other)",
         "`self >> other`, which keeps the sign.");
  define("logical_not[_](Tensor self)", "Whether an element is zero.");
  define("logical_and[_](Tensor self, Tensor other)", "Whether both are other than zero.");
  define("logical_or[_](Tensor self, Tensor other)", "Whether either is other than zero.");
  define("logical_xor[_](Tensor self, Tensor other)", "Whether just one is other than zero.");
});

}  // namespace
}  // namespace hr::ops
