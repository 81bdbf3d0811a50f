#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("clone(Tensor self, *, MemoryFormat? memory_format=None)", "A copy in new memory.");
  define("Tensor.copy_(Tensor self, Operand src, bool non_blocking=False)",
         "Overwrites the elements with those of `src`, broadcast and converted.");
  define("fill[_](Tensor self, Operand value)", "Sets every element to one value.");
  define("zero_(Tensor self)", "Sets every element to zero.");
  define("_convert(Tensor self, DType dtype, MemoryFormat? memory_format=None)",
         "A copy of another dtype.");
  define(
      "Tensor.to(Tensor self, DType dtype, bool non_blocking=False, bool copy=False, *, "
      "MemoryFormat? memory_format=None) -> View",
      "The tensor with this dtype: itself, if nothing has to change.");
  define(
      "Tensor.to(Tensor self, Tensor other, bool non_blocking=False, bool copy=False, *, "
      "MemoryFormat? memory_format=None) -> View",
      "The tensor with the dtype and device of `other`.");
  define(
      "Tensor.to(Tensor self, Device? device=None, DType? dtype=None, bool non_blocking=False, "
      "bool copy=False, *, MemoryFormat? memory_format=None) -> View",
      "The tensor on this device and with this dtype.");
  define("Tensor.type_as(Tensor self, Tensor other) -> View",
         "The tensor with the dtype of `other`.");
  define("Tensor.byte(Tensor self, *, MemoryFormat? memory_format=None) -> View",
         "The tensor as uint8.");
  define("Tensor.half(Tensor self, *, MemoryFormat? memory_format=None) -> View",
         "The tensor as float16.");
  define("Tensor.bfloat16(Tensor self, *, MemoryFormat? memory_format=None) -> View",
         "The tensor as bfloat16.");
  define("Tensor.cfloat(Tensor self, *, MemoryFormat? memory_format=None) -> View",
         "The tensor as complex64.");
  define("Tensor.cdouble(Tensor self, *, MemoryFormat? memory_format=None) -> View",
         "The tensor as complex128.");
});

}  // namespace
}  // namespace hr::ops
