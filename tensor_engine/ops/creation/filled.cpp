/// Tensors of one value, or of none yet.
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define(
      "empty(int[] size, *, Options options, MemoryFormat? memory_format=None, str[]? names=None)",
      "A tensor whose elements are not set.");
  define("empty_strided(int[] size, int[] stride, *, Options options)",
         "A tensor with these strides, whose elements are not set.");
  define("zeros(int[] size, *, Options options, str[]? names=None)", "A tensor of zeros.");
  define("ones(int[] size, *, Options options, str[]? names=None)", "A tensor of ones.");
  define("full(int[] size, Scalar fill_value, *, Options options, str[]? names=None)",
         "A tensor of one value.");
  define("scalar_tensor(Scalar s, *, Options options)", "A number as a tensor of no dimensions.");
  define("empty_like(Tensor input, *, Options options, MemoryFormat? memory_format=None)",
         "A tensor like `input`, whose elements are not set.");
  define("zeros_like(Tensor input, *, Options options, MemoryFormat? memory_format=None)",
         "Zeros in a tensor like `input`.");
  define("ones_like(Tensor input, *, Options options, MemoryFormat? memory_format=None)",
         "Ones in a tensor like `input`.");
  define(
      "full_like(Tensor input, Scalar fill_value, *, Options options, MemoryFormat? "
      "memory_format=None)",
      "One value in a tensor like `input`.");
  define("Tensor.new_empty(Tensor self, int[] size, *, Options options)",
         "A tensor of this dtype, whose elements are not set.");
  define("Tensor.new_empty_strided(Tensor self, int[] size, int[] stride, *, Options options)",
         "A tensor of this dtype with the given strides, whose elements are not set.");
  define("Tensor.new_zeros(Tensor self, int[] size, *, Options options)", "Zeros of this dtype.");
  define("Tensor.new_ones(Tensor self, int[] size, *, Options options)", "Ones of this dtype.");
  define("Tensor.new_full(Tensor self, int[] size, Scalar fill_value, *, Options options)",
         "A tensor of this dtype and of one value.");
});

}  // namespace
}  // namespace hr::ops
