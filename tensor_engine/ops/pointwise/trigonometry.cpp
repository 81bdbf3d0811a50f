#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("sin[_](Tensor self)", "The sine.");
  define("cos[_](Tensor self)", "The cosine.");
  define("tan[_](Tensor self)", "The tangent.");
  define("asin[_](Tensor self)", "The inverse sine.");
  define("acos[_](Tensor self)", "The inverse cosine.");
  define("atan[_](Tensor self)", "The inverse tangent.");
  define("atan2[_](Tensor self, Tensor other)",
         "The angle of the point whose y is `self` and whose x is `other`.");
  define("hypot[_](Tensor self, Tensor other)",
         "`sqrt(self ** 2 + other ** 2)`, without overflow.");
  define("sinh[_](Tensor self)", "The hyperbolic sine.");
  define("cosh[_](Tensor self)", "The hyperbolic cosine.");
  define("tanh[_](Tensor self)", "The hyperbolic tangent.");
  define("_tanh_backward(Tensor grad, Tensor output)", "`grad * conj(1 - output ** 2)`.");
  define("asinh[_](Tensor self)", "The inverse hyperbolic sine.");
  define("acosh[_](Tensor self)", "The inverse hyperbolic cosine.");
  define("atanh[_](Tensor self)", "The inverse hyperbolic tangent.");
  define("deg2rad[_](Tensor self)", "Degrees as radians.");
  define("rad2deg[_](Tensor self)", "Radians as degrees.");
});

}  // namespace
}  // namespace hr::ops
