/// Tensors of evenly spaced numbers, and grids.
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

const Definitions kDefinitions([] {
  define("arange(Scalar end, *, Options options)", "The numbers from 0 up to `end`, without it.");
  define("arange(Scalar start, Scalar end, *, Options options)",
         "The numbers from `start` up to `end`, without it.");
  define("arange(Scalar start, Scalar end, Scalar step, *, Options options)",
         "The numbers from `start` towards `end`, without it, `step` apart.");
  define("linspace(Scalar start, Scalar end, int steps, *, Options options)",
         "Evenly spaced numbers from `start` to `end`, with both.");
  define("logspace(Scalar start, Scalar end, int steps, float base=10.0, *, Options options)",
         "`base` to the power of evenly spaced numbers.");
  define("eye(int n, *, Options options)", "The identity matrix.");
  define("eye(int n, int m, *, Options options)",
         "A matrix with ones on its diagonal and zeros elsewhere.");
  define("tril_indices(int row, int col, int offset=0, *, Options options)",
         "The rows and the columns of a matrix's lower triangle.");
  define("triu_indices(int row, int col, int offset=0, *, Options options)",
         "The rows and the columns of a matrix's upper triangle.");
  define("meshgrid(Tensor[] tensors, *, str? indexing=None) -> Tensor[]",
         "Each vector, spread over the grid that they span.");
  define("cartesian_prod(Tensor[] tensors)",
         "Every choice of one element from each vector, as rows.");
});

}  // namespace
}  // namespace hr::ops
