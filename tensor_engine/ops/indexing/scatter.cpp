/// Reads and writes with one index for each element.
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("gather(Tensor self, int dim, Tensor index)",
         "The elements that `index` picks along a dimension.");
  define("take_along_dim(Tensor self, Tensor indices, int? dim=None)",
         "The elements that `indices` picks along a dimension, with broadcasting.");
  define("scatter[_](Tensor self, int dim, Tensor index, Tensor src)",
         "With `src` written where `index` says along a dimension; the last write stays.");
  define("scatter[_](Tensor self, int dim, Tensor index, Scalar value)",
         "With `value` written where `index` says along a dimension.");
  define("scatter[_](Tensor self, int dim, Tensor index, Tensor src, *, str reduce)",
         "With `src` added or multiplied in where `index` says along a dimension.");
  define("scatter[_](Tensor self, int dim, Tensor index, Scalar value, *, str reduce)",
         "With `value` added or multiplied in where `index` says along a dimension.");
  define("scatter_add[_](Tensor self, int dim, Tensor index, Tensor src)",
         "With `src` added where `index` says along a dimension.");
  define(
      "scatter_reduce[_](Tensor self, int dim, Tensor index, Tensor src, str reduce, *, bool "
      "include_self=True)",
      "With `src` merged in where `index` says, by sum, prod, mean, amax or amin.");
  define("one_hot(Tensor tensor, int num_classes=-1)",
         "Each class as a row of zeros with a one at its place.");
});

}  // namespace
}  // namespace hr::ops
