#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("sum(Tensor self, int[]? dim=None, bool keepdim=False, *, DType? dtype=None)",
         "The sum over `dim`, or of everything.");
  define("nansum(Tensor self, int[]? dim=None, bool keepdim=False, *, DType? dtype=None)",
         "The sum, with NaN counted as zero.");
  define("mean(Tensor self, int[]? dim=None, bool keepdim=False, *, DType? dtype=None)",
         "The mean over `dim`, or of everything.");
  define("nanmean(Tensor self, int[]? dim=None, bool keepdim=False, *, DType? dtype=None)",
         "The mean of the elements that are not NaN.");
  define("prod(Tensor self, int? dim=None, bool keepdim=False, *, DType? dtype=None)",
         "The product over `dim`, or of everything.");
  define("all(Tensor self, int[]? dim=None, bool keepdim=False)",
         "Whether every element is nonzero.");
  define("any(Tensor self, int[]? dim=None, bool keepdim=False)",
         "Whether some element is nonzero.");
  define("count_nonzero(Tensor self, int[]? dim=None)", "The number of nonzero elements.");
  define("trace(Tensor self)", "The sum of a matrix's diagonal.");
});

}  // namespace
}  // namespace hr::ops
