#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("maximum(Operand self, Operand other)", "The larger of each pair, or NaN if either is.");
  define("minimum(Operand self, Operand other)", "The smaller of each pair, or NaN if either is.");
  define("fmax(Tensor self, Tensor other)", "The larger of each pair, passing over NaN.");
  define("fmin(Tensor self, Tensor other)", "The smaller of each pair, passing over NaN.");
  define("clamp[_](Tensor self, Operand? min=None, Operand? max=None)",
         "`minimum(maximum(self, min), max)`.");
  define("clamp_min[_](Tensor self, Operand min)", "Raises what is below `min` to it.");
  define("clamp_max[_](Tensor self, Operand max)", "Lowers what is above `max` to it.");
  define("relu[_](Tensor self)", "`maximum(self, 0)`.");
  define("_relu_backward(Tensor grad, Tensor output)",
         "`grad`, but 0 where `output` is 0 or less.");
  define("where(Tensor condition, Operand input, Operand other)",
         "`input` where `condition` holds, and `other` elsewhere.");
  define("where(Tensor condition) -> Tensor[]",
         "The indices of the true elements, a tensor for each dimension.");
  define("Tensor.where(Operand self, Operand condition, Operand other)",
         "`self` where `condition` holds, and `other` elsewhere.");
  define("masked_fill[_](Tensor self, Tensor mask, Operand value)",
         "Puts `value` where `mask` is true.");
});

}  // namespace
}  // namespace hr::ops
