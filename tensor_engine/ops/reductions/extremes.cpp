#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("max(Tensor self)", "The largest element.");
  define("max(Tensor self, int dim, bool keepdim=False) -> (values, indices)",
         "The largest elements along `dim`, and where each first occurs.");
  define("max(Tensor self, Tensor other)", "The same as `maximum`.");
  define("min(Tensor self)", "The smallest element.");
  define("min(Tensor self, int dim, bool keepdim=False) -> (values, indices)",
         "The smallest elements along `dim`, and where each first occurs.");
  define("min(Tensor self, Tensor other)", "The same as `minimum`.");
  define("amax(Tensor self, int[]? dim=None, bool keepdim=False)",
         "The largest elements over `dim`. Ties share the gradient.");
  define("amin(Tensor self, int[]? dim=None, bool keepdim=False)",
         "The smallest elements over `dim`. Ties share the gradient.");
  define("aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (min, max)",
         "`amin` and `amax` together.");
  define("argmax(Tensor self, int? dim=None, bool keepdim=False)",
         "The index of the first largest element.");
  define("argmin(Tensor self, int? dim=None, bool keepdim=False)",
         "The index of the first smallest element.");
});

}  // namespace
}  // namespace hr::ops
