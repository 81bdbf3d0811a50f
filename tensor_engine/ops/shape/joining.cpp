/// Several tensors as one.
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("cat(Tensor[] tensors, int dim=0)", "The tensors joined along a dimension.");
  define("stack(Tensor[] tensors, int dim=0)",
         "Tensors of one shape joined along a new dimension.");
  define("hstack(Tensor[] tensors)", "The tensors side by side.");
  define("vstack(Tensor[] tensors)", "The tensors one below another.");
  define("dstack(Tensor[] tensors)", "The tensors joined along the third dimension.");
  define("column_stack(Tensor[] tensors)", "The tensors side by side, with vectors as columns.");
  define("block_diag(Tensor[] tensors)", "A matrix with the given ones along its diagonal.");
  define("select_scatter(Tensor self, Tensor src, int dim, int index)",
         "A copy with `src` in the place of `select(dim, index)`.");
  define(
      "slice_scatter(Tensor self, Tensor src, int dim=0, int? start=None, int? end=None, int "
      "step=1)",
      "A copy with `src` in the place of a slice.");
  define("diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1)",
         "A copy with `src` in the place of a diagonal.");
});

}  // namespace
}  // namespace hr::ops
