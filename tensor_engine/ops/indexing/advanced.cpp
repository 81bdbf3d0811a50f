/// Indexing by several tensors at once.
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("Tensor.index(Tensor self, Tensor?[] indices)",
         "What integer and boolean tensors pick, one for each dimension; None keeps one whole.");
  define("index_put[_](Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False)",
         "With `values` written or added at what `indices` pick.");
});

}  // namespace
}  // namespace hr::ops
