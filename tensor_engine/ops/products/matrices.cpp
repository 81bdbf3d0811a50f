#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("mm(Tensor self, Tensor mat2)", "The product of two matrices.");
  define("bmm(Tensor self, Tensor mat2)", "The products of two batches of matrices.");
  define("mv(Tensor self, Tensor vec)", "The product of a matrix and a vector.");
  define("dot(Tensor self, Tensor tensor)", "The inner product of two vectors.");
  define("vdot(Tensor self, Tensor other)",
         "The inner product of two vectors, the first conjugated.");
  define("matmul(Tensor self, Tensor other)",
         "The matrix product, with vectors promoted and batches broadcast.");
  define("addmm[_](Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1)",
         "`beta * self + alpha * (mat1 @ mat2)`. If `beta` is 0, `self` is not read.");
  define("baddbmm[_](Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1)",
         "`addmm` for each matrix of a batch.");
  define("addbmm[_](Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1)",
         "`addmm` with the sum of a batch of products.");
  define("addmv[_](Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1)",
         "`beta * self + alpha * (mat @ vec)`.");
  define("addr[_](Tensor self, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1)",
         "`beta * self + alpha * outer(vec1, vec2)`.");
});

}  // namespace
}  // namespace hr::ops
