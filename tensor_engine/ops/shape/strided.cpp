/// Operators that see the storage under a tensor.
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("as_strided[_](Tensor self, int[] size, int[] stride, int? storage_offset=None) -> View",
         "Any view that lies inside the same storage.");
  define("_spread(Tensor values, int[] size, int[] stride, int offset)",
         "Contiguous zeros of shape `size`, with `values` added at these strides.");
  define(
      "_as_strided_backward(Tensor grad, int[] input_size, int[] input_stride, int input_offset, "
      "int[] size, int[] stride, int offset)",
      "The gradient of one view of a storage, from that of another.");
  define("Tensor.resize_(Tensor self, int[] size, *, MemoryFormat? memory_format=None)",
         "Gives the tensor another shape, and more memory if it needs it.");
  define("Tensor.resize_as_(Tensor self, Tensor the_template, *, MemoryFormat? memory_format=None)",
         "Resizes the tensor to the shape of another.");
  define("Tensor.set_(Tensor self, Tensor? source=None)",
         "Makes the tensor look at the elements of `source`, or at none.");
  define(
      "Tensor.set_(Tensor self, Tensor source, int storage_offset, int[] size, int[]? stride=None)",
      "Makes the tensor look at the memory of `source` in this layout.");
});

}  // namespace
}  // namespace hr::ops
