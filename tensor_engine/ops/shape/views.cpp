/// Views that pick, reorder or repeat elements.
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("detach(Tensor self) -> View", "The same elements, without their history.");
  define("select(Tensor self, int dim, int index) -> View",
         "The part at one index of a dimension, without that dimension.");
  define("Tensor.slice(Tensor self, int dim=0, int? start=None, int? end=None, int step=1) -> View",
         "A slice along one dimension, with Python's rules.");
  define("narrow(Tensor self, int dim, int start, int length) -> View",
         "`length` indices of a dimension, from `start` on.");
  define("diagonal(Tensor self, int offset=0, int dim1=0, int dim2=1) -> View",
         "A diagonal of two dimensions, as the last dimension.");
  define("Tensor.unfold(Tensor self, int dimension, int size, int step) -> View",
         "Windows along a dimension, with their elements in a new last one.");
  define("permute(Tensor self, int[] dims) -> View", "The dimensions in another order.");
  define("transpose[_](Tensor self, int dim0, int dim1) -> View", "Two dimensions swapped.");
  define("swapaxes[_](Tensor self, int axis0, int axis1) -> View", "Two dimensions swapped.");
  define("t[_](Tensor self) -> View", "The transpose of a matrix.");
  define("movedim(Tensor self, int[] source, int[] destination) -> View",
         "Some dimensions moved to other places.");
  define("adjoint(Tensor self) -> View", "The conjugate transpose of the last two dimensions.");
  define("Tensor.expand(Tensor self, int[] size) -> View",
         "Dimensions of size one repeated without a copy; -1 keeps a size.");
  define("Tensor.expand_as(Tensor self, Tensor other) -> View",
         "Expanded to the shape of `other`.");
  define("broadcast_to(Tensor self, int[] size) -> View", "Expanded to a shape.");
  define("broadcast_tensors(Tensor[] tensors) -> Tensor[]",
         "Each tensor, expanded to the shape that they broadcast to.");
  define("Tensor.sum_to_size(Tensor self, int[] size)",
         "Summed down to a shape that broadcasts to its own.");
});

}  // namespace
}  // namespace hr::ops
