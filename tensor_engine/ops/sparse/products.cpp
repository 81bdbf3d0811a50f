/// Products and sums of sparse tensors.
#include <algorithm>

#include "tensor_engine/api/sparse_operators.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/sparse/entries.h"

namespace hr::ops {
namespace {

/// So many products are held at once, whatever the number of entries.
constexpr std::int64_t kPiece = std::int64_t{1} << 18;
constexpr std::int64_t kPieceOnGpu = std::int64_t{1} << 24;

Tensor scaled_rows(const Tensor& indices, const Tensor& values, std::int64_t rows,
                   const Tensor& dense) {
  const Tensor result = new_zeros(dense, {rows, dense.size(1)});
  const std::int64_t piece = dense.device().is_cpu() ? kPiece : kPieceOnGpu;
  const std::int64_t step = piece / std::clamp<std::int64_t>(dense.size(1), 1, piece);
  for (std::int64_t at = 0; at < values.size(0); at += step) {
    const Tensor places = slice(indices, 1, at, at + step);
    const Tensor taken = index_select(dense, 0, select(places, 0, 1));
    index_add_(result, 0, select(places, 0, 0),
               mul_(taken, unsqueeze(slice(values, 0, at, at + step), 1)));
  }
  return result;
}

Tensor product(const Tensor& a, const Tensor& b) {
  require(a.dim() == 2 && b.dim() == 2 && a.size(1) == b.size(0),
          "mm: matrices of shapes {} and {} cannot be multiplied", to_string(a.shape()),
          to_string(b.shape()));
  require(a.dtype() == b.dtype(), "mm: the dtypes {} and {} differ", name_of(a.dtype()),
          name_of(b.dtype()));
  require(!a.is_sparse() || !b.is_sparse(),
          "mm: only one factor may be sparse. Use to_dense() on the other.");
  if (!a.is_sparse()) {
    return b.is_sparse() ? contiguous(t(product(t(b), t(a)))) : mm(a, b);
  }
  const SparseParts entries = entries_of(a, false);
  require(entries.indices.size(0) == 2, "mm: both dimensions of a sparse factor must be sparse");
  return _sparse_mm(entries.indices, entries.values, a.size(0), contiguous(b));
}

Tensor sum_over(const Tensor& input, const std::optional<Dims>& dim, std::optional<DType> dtype) {
  parts_of(input, "sparse.sum");
  const SparseParts entries = entries_of(input, false);
  std::vector<char> summed(input.dim(), static_cast<char>(!dim || dim->empty()));
  const Dims given = input.dim() > 0 ? dim.value_or(Dims()) : Dims();
  for (const std::int64_t each : given) {
    char& flag = summed[wrap_dim(each, input.dim())];
    require(flag == 0, "sparse.sum: dimension {} is given twice", each);
    flag = 1;
  }
  const std::int64_t sparse_dims = entries.indices.size(0);
  Tensors rows;
  Dims shape;
  Dims within;
  for (std::int64_t i = 0; i < input.dim(); ++i) {
    if (summed[i] == 0) {
      shape.push_back(input.size(i));
    }
    if (summed[i] == 0 && i < sparse_dims) {
      rows.push_back(select(entries.indices, 0, i));
    } else if (summed[i] != 0 && i >= sparse_dims) {
      within.push_back(i - sparse_dims + 1);
    }
  }
  if (rows.empty()) {
    return sum(entries.values, within.prepended(0), false, dtype);
  }
  // The sum over a new last dimension gives the dtype of a sum, even if no other is summed.
  within.push_back(entries.values.dim());
  const Tensor values = sum(unsqueeze(entries.values, -1), within, false, dtype);
  return coalesce(_sparse_from(stack(rows), values, shape, false));
}

const Definitions kDefinitions([] {
  define("_sparse_mm(Tensor indices, Tensor values, int rows, Tensor dense)",
         "The product of a sparse matrix, given by its parts, and a dense one.")
      .kernel(scaled_rows)
      .anywhere()
      .constant("indices")
      .derivative("values: indices, dense",
                  [](const Tensor& grad, const Tensor& indices, const Tensor& dense) {
                    return sum(index_select(grad, 0, select(indices, 0, 0)) *
                                   conj(index_select(dense, 0, select(indices, 0, 1))),
                               1);
                  })
      .derivative(
          "dense: indices, values, dense.shape",
          [](const Tensor& grad, const Tensor& indices, const Tensor& values, const Dims& shape) {
            return _sparse_mm(flip(indices, 0), conj(values), shape[0], grad);
          });

  define("sparse.mm(Tensor mat1, Tensor mat2)", "The dense product of a sparse and a dense matrix.")
      .composite(product);

  define("sparse.addmm(Tensor input, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1)",
         "`beta * input + alpha * mm(mat1, mat2)`, where one factor is sparse.")
      .composite([](const Tensor& input, const Tensor& a, const Tensor& b, const Scalar& beta,
                    const Scalar& alpha) {
        const Tensor result = product(a, b);
        const Tensor added = expand(input, result.shape());
        // As in addmm, a zero beta also hides NaN.
        return beta.to_bool() ? add(added * beta, result, alpha) : result * alpha;
      });

  define("sparse.sum(Tensor input, int[]? dim=None, *, DType? dtype=None)",
         "The sum of a sparse tensor, which is dense if no sparse dimension is left.")
      .composite(sum_over);
});

}  // namespace
}  // namespace hr::ops
