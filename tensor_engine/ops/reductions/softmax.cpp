#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("softmax(Tensor self, int dim, DType? dtype=None)",
         "The exponentials, scaled to sum to one along `dim`.");
  define("log_softmax(Tensor self, int dim, DType? dtype=None)",
         "The logarithm of `softmax`, without its underflow.");
  define("logsumexp(Tensor self, int[] dim, bool keepdim=False)",
         "The logarithm of the sum of exponentials, without overflow.");
});

}  // namespace
}  // namespace hr::ops
