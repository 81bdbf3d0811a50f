#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define(
      "var(Tensor self, int[]? dim=None, bool? unbiased=None, bool keepdim=False, *, Scalar? "
      "correction=None)",
      "The variance, with a divisor of the count less `correction`, which is 1 by default.");
  define(
      "std(Tensor self, int[]? dim=None, bool? unbiased=None, bool keepdim=False, *, Scalar? "
      "correction=None)",
      "The square root of `var`.");
  define(
      "var_mean(Tensor self, int[]? dim=None, bool? unbiased=None, bool keepdim=False, *, Scalar? "
      "correction=None) -> (var, mean)",
      "`var` and `mean` together.");
  define(
      "std_mean(Tensor self, int[]? dim=None, bool? unbiased=None, bool keepdim=False, *, Scalar? "
      "correction=None) -> (std, mean)",
      "`std` and `mean` together.");
  define(
      "norm(Tensor self, Scalar? p=2, int[]? dim=None, bool keepdim=False, *, DType? dtype=None)",
      "The p-norm of the elements, taken as a vector.");
  define("norm(Tensor self, str p, int[]? dim=None, bool keepdim=False, *, DType? dtype=None)",
         "The Frobenius norm, for `p='fro'`.");
  define("dist(Tensor self, Tensor other, Scalar p=2)", "The p-norm of the difference.");
});

}  // namespace
}  // namespace hr::ops
