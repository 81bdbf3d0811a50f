#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("abs[_](Tensor self)", "The magnitude.");
  define("angle(Tensor self)",
         "The angle in the complex plane, which is pi for a negative real number.");
  define("sgn[_](Tensor self)", "`self / abs(self)`, and 0 at zero.");
  define("conj_physical[_](Tensor self)", "The complex conjugate.");
  define("conj(Tensor self) -> View",
         "The complex conjugate, in new memory. A real tensor is returned itself.");
  define("complex(Tensor real, Tensor imag)", "Complex numbers from their parts.");
  define("polar(Tensor abs, Tensor angle)", "Complex numbers from their magnitudes and angles.");
});

}  // namespace
}  // namespace hr::ops
