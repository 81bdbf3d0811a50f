/// Triangles and diagonals of matrices.
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("tril[_](Tensor self, int diagonal=0)", "With zeros above a diagonal.");
  define("triu[_](Tensor self, int diagonal=0)", "With zeros below a diagonal.");
  define("diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1)",
         "Matrices that have the last dimension on a diagonal.");
  define("diag(Tensor self, int diagonal=0)",
         "A matrix with this vector on a diagonal, or a diagonal of this matrix.");
  define("diagflat(Tensor self, int offset=0)", "A matrix with all the elements on a diagonal.");
});

}  // namespace
}  // namespace hr::ops
