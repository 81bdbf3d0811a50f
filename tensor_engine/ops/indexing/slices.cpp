/// Reads and writes of whole slices, and by flat indices.
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("index_select(Tensor self, int dim, Tensor index)",
         "The parts at the given indices of a dimension.");
  define("index_add[_](Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1)",
         "With the parts of `alpha * source` added at the given indices of a dimension.");
  define("index_copy[_](Tensor self, int dim, Tensor index, Tensor source)",
         "With the parts of `source` at the given indices of a dimension.");
  define("index_fill[_](Tensor self, int dim, Tensor index, Operand value)",
         "With `value` at the given indices of a dimension.");
  define("take(Tensor self, Tensor index)",
         "The elements at the given places of the flattened tensor.");
  define("put[_](Tensor self, Tensor index, Tensor source, bool accumulate=False)",
         "With `source` written or added at the given places of the flattened tensor.");
});

}  // namespace
}  // namespace hr::ops
