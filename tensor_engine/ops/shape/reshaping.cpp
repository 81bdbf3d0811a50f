/// The same elements in another shape or dtype.
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("Tensor.view(Tensor self, int[] size) -> View",
         "The same memory in another shape; one size may be -1.");
  define("Tensor.view(Tensor self, DType dtype) -> View", "The same bytes as another dtype.");
  define("Tensor.view_as(Tensor self, Tensor other) -> View",
         "The same memory in the shape of `other`.");
  define("reshape(Tensor self, int[] shape) -> View",
         "The elements in another shape: a view if the strides allow it, else a copy.");
  define("Tensor.reshape_as(Tensor self, Tensor other) -> View",
         "Reshaped to the shape of `other`.");
  define("Tensor.contiguous(Tensor self, *, MemoryFormat memory_format=contiguous_format) -> View",
         "The tensor itself if it is laid out in this format, else a copy that is.");
  define("flatten(Tensor self, int start_dim=0, int end_dim=-1) -> View",
         "A run of dimensions merged into one.");
  define("flatten(Tensor self, int start_dim, int end_dim, str out_dim) -> View",
         "A run of dimensions merged into one of the name `out_dim`.");
  define("flatten(Tensor self, str[] dims, str out_dim) -> View",
         "A run of named dimensions merged into one of the name `out_dim`.");
  define("unflatten(Tensor self, int dim, int[] sizes, str[]? names=None) -> View",
         "One dimension split into several.");
  define("ravel(Tensor self) -> View", "The elements as a contiguous vector.");
  define("squeeze[_](Tensor self, int[]? dim=None) -> View",
         "Without the dimensions of size one, or those of them in `dim`.");
  define("unsqueeze[_](Tensor self, int dim) -> View", "With a new dimension of size one.");
  define("atleast_1d(Tensor input) -> View", "With one dimension or more.");
  define("atleast_1d(Tensor[] tensors) -> Tensor[]", "Each tensor with one dimension or more.");
  define("atleast_2d(Tensor input) -> View", "With two dimensions or more.");
  define("atleast_2d(Tensor[] tensors) -> Tensor[]", "Each tensor with two dimensions or more.");
  define("atleast_3d(Tensor input) -> View", "With three dimensions or more.");
  define("atleast_3d(Tensor[] tensors) -> Tensor[]", "Each tensor with three dimensions or more.");
  define("view_as_real(Tensor input) -> View",
         "Complex numbers as pairs of floats, in a new last dimension.");
  define("view_as_complex(Tensor input) -> View",
         "The pairs of floats in the last dimension as complex numbers.");
  define("real(Tensor input) -> View", "The real parts.");
  define("imag(Tensor input) -> View", "The imaginary parts of complex numbers.");
});

}  // namespace
}  // namespace hr::ops
