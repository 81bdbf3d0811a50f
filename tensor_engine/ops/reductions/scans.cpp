#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("cumsum[_](Tensor self, int dim, *, DType? dtype=None)", "The running sum along `dim`.");
  define("cumprod[_](Tensor self, int dim, *, DType? dtype=None)",
         "The running product along `dim`.");
  define("cummax(Tensor self, int dim) -> (values, indices)",
         "The running maximum along `dim`, and where it last occurred.");
  define("cummin(Tensor self, int dim) -> (values, indices)",
         "The running minimum along `dim`, and where it last occurred.");
  define("logcumsumexp(Tensor self, int dim)", "The running `logsumexp` along `dim`.");
  define("diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None)",
         "The differences of neighbours along `dim`, taken `n` times.");
  define("trapezoid(Tensor y, Tensor x, *, int dim=-1)",
         "The integral of `y` over the points `x`, by the trapezoidal rule.");
  define("trapezoid(Tensor y, *, Scalar dx=1, int dim=-1)",
         "The same, for points that are `dx` apart.");
});

}  // namespace
}  // namespace hr::ops
