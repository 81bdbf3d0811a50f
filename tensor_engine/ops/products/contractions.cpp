#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("outer(Tensor self, Tensor vec2)", "The outer product of two vectors.");
  define("inner(Tensor self, Tensor other)",
         "The sums of products over the last dimension of each.");
  define("kron(Tensor self, Tensor other)", "The Kronecker product.");
  define("cross(Tensor self, Tensor other, int? dim=None)",
         "The cross product along `dim`, or along the first dimension of size 3.");
  define("tensordot(Tensor a, Tensor b, int dims=2)",
         "Contracts the last `dims` dimensions of `a` with the first of `b`.");
  define("tensordot(Tensor a, Tensor b, int[] dims_a, int[] dims_b)",
         "Contracts the listed dimensions, pair by pair.");
  define("einsum(str equation, Tensor[] operands)",
         "Sums of products in Einstein's notation, such as `'bij,bjk->bik'`.");
});

}  // namespace
}  // namespace hr::ops
