#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("floor[_](Tensor self)", "Rounds down.");
  define("ceil[_](Tensor self)", "Rounds up.");
  define("trunc[_](Tensor self)", "Rounds towards zero.");
  define("round[_](Tensor self, *, int decimals=0)",
         "Rounds to the nearest, and a tie to the even neighbour.");
  define("frac[_](Tensor self)", "`self - trunc(self)`.");
  define("sign[_](Tensor self)", "-1, 0 or 1, and 0 for NaN.");
  define("signbit(Tensor self)", "Whether the sign bit is set.");
  define("copysign[_](Tensor self, Operand other)",
         "The magnitude of `self` with the sign of `other`.");
  define("nextafter[_](Tensor self, Tensor other)",
         "The next floating number after `self` towards `other`.");
  define("heaviside[_](Tensor self, Tensor values)", "0 below zero, `values` at zero and 1 above.");
  define("nan_to_num[_](Tensor self, float? nan=None, float? posinf=None, float? neginf=None)",
         "Replaces NaN and the infinities, by default with 0 and the dtype's extremes.");
});

}  // namespace
}  // namespace hr::ops
