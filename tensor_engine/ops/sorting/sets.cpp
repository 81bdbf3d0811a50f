#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define(
      "unique(Tensor self, bool sorted=True, bool return_inverse=False, bool return_counts=False, "
      "int? dim=None) -> Tensor[]",
      "The distinct elements or slices in order, then the inverse indices and the counts if "
      "asked.");
  define(
      "unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False, int? "
      "dim=None) -> Tensor[]",
      "Like `unique`, but it merges only equal neighbours.");
  define(
      "searchsorted(Tensor sorted_sequence, Operand input, *, bool out_int32=False, bool "
      "right=False, str? side=None, Tensor? sorter=None)",
      "Where each value would be inserted to keep the last dimension sorted.");
  define("bucketize(Operand input, Tensor boundaries, *, bool out_int32=False, bool right=False)",
         "The number of the bucket that each value falls in.");
  define(
      "isin(Operand elements, Operand test_elements, *, bool assume_unique=False, bool "
      "invert=False)",
      "Whether each element is among `test_elements`.");
  define("bincount(Tensor self, Tensor? weights=None, int minlength=0)",
         "How often each integer from 0 on occurs, or the sum of its weights.");
  define("histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0)",
         "Counts in equal bins from `min` to `max`, or over the data's range if they are equal.");
});

}  // namespace
}  // namespace hr::ops
