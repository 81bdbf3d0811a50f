/// One tensor as several views.
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("unbind(Tensor self, int dim=0) -> View[]", "The parts at each index of a dimension.");
  define("split_with_sizes(Tensor self, int[] split_sizes, int dim=0) -> View[]",
         "Pieces of the given sizes.");
  define("split(Tensor self, int split_size, int dim=0) -> View[]",
         "Pieces of one size, of which the last may be smaller.");
  define("split(Tensor self, int[] split_size, int dim=0) -> View[]", "Pieces of the given sizes.");
  define("chunk(Tensor self, int chunks, int dim=0) -> View[]",
         "At most `chunks` pieces of one size, of which the last may be smaller.");
  define("tensor_split(Tensor self, Tensor tensor_indices_or_sections, int dim=0) -> View[]",
         "Pieces, by a tensor that holds their number or the places to cut.");
  define("tensor_split(Tensor self, int sections, int dim=0) -> View[]",
         "`sections` pieces whose sizes differ by one at most.");
  define("tensor_split(Tensor self, int[] indices, int dim=0) -> View[]",
         "The pieces between the given indices.");
  define("hsplit(Tensor self, int sections) -> View[]", "Equal groups of columns.");
  define("hsplit(Tensor self, int[] indices) -> View[]",
         "The groups of columns between the given indices.");
  define("vsplit(Tensor self, int sections) -> View[]", "Equal groups of rows.");
  define("vsplit(Tensor self, int[] indices) -> View[]",
         "The groups of rows between the given indices.");
  define("dsplit(Tensor self, int sections) -> View[]", "Equal pieces along the third dimension.");
  define("dsplit(Tensor self, int[] indices) -> View[]",
         "The pieces between the given indices of the third dimension.");
});

}  // namespace
}  // namespace hr::ops
