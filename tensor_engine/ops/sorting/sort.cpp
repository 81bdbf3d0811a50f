#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define(
      "sort(Tensor self, int dim=-1, bool descending=False, *, bool stable=False) -> (values, "
      "indices)",
      "Sorts along `dim`, always stably. NaN counts as the largest value.");
  define("argsort(Tensor self, int dim=-1, bool descending=False, *, bool stable=False)",
         "The indices that `sort` gives.");
  define("msort(Tensor self)", "The values sorted along the first dimension.");
  define(
      "topk(Tensor self, int k, int dim=-1, bool largest=True, bool sorted=True) -> (values, "
      "indices)",
      "The `k` largest or smallest elements along `dim`, in order.");
  define("kthvalue(Tensor self, int k, int dim=-1, bool keepdim=False) -> (values, indices)",
         "The `k`th smallest element along `dim`, counted from 1.");
  define("median(Tensor self)", "The median, the lower of two. It is NaN if any element is.");
  define("median(Tensor self, int dim, bool keepdim=False) -> (values, indices)",
         "The medians along `dim`, and where they are.");
  define("nanmedian(Tensor self)", "The median of the elements that are not NaN.");
  define("nanmedian(Tensor self, int dim, bool keepdim=False) -> (values, indices)",
         "The same along `dim`, and where they are.");
  define("mode(Tensor self, int dim=-1, bool keepdim=False) -> (values, indices)",
         "The smallest of the most frequent values along `dim`, and where it last occurs.");
  define(
      "quantile(Tensor self, Operand q, int? dim=None, bool keepdim=False, *, str "
      "interpolation='linear')",
      "The quantiles `q`, each from 0 to 1.");
  define(
      "nanquantile(Tensor self, Operand q, int? dim=None, bool keepdim=False, *, str "
      "interpolation='linear')",
      "The quantiles of the elements that are not NaN.");
});

}  // namespace
}  // namespace hr::ops
