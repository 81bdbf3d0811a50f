/// Operators on the names of dimensions.
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("Tensor.rename(Tensor self, str[]? names) -> View",
         "With other names for the dimensions, or with none.");
  define("Tensor.rename_(Tensor self, str[]? names)", "Gives the dimensions other names, or none.");
  define("Tensor.refine_names(Tensor self, str[] names) -> View",
         "With names for the dimensions that have none.");
  define("Tensor.align_to(Tensor self, str[] names) -> View",
         "The dimensions in the order of `names`; a new name gets size one.");
  define("Tensor.align_as(Tensor self, Tensor other) -> View", "Aligned to the names of `other`.");
});

}  // namespace
}  // namespace hr::ops
