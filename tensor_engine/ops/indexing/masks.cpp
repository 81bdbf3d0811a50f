/// Reads and writes where a mask is true.
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("masked_select(Tensor self, Tensor mask)",
         "The elements where `mask` is true, as a vector.");
  define("masked_scatter[_](Tensor self, Tensor mask, Tensor source)",
         "With the elements of `source`, in order, where `mask` is true.");
  define("nonzero(Tensor self)", "The indices of the elements that are not zero, as rows.");
  define("argwhere(Tensor self)", "The indices of the elements that are not zero, as rows.");
});

}  // namespace
}  // namespace hr::ops
