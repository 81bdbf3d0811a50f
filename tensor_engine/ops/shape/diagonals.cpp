/// Triangles and diagonals of matrices.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "tensor_engine/core/geometry.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/ops/creation/generated.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

template <bool kLower>
Tensor triangle(const Tensor& out, const Tensor& self, std::int64_t diagonal) {
  require(self.dim() >= 2, "{}: the tensor has {} dimensions, but needs two",
          kLower ? "tril" : "triu", self.dim());
  const std::int64_t rows = self.size(-2);
  const std::int64_t columns = self.size(-1);
  const std::int64_t edge = std::clamp(diagonal, -rows, columns) + (kLower ? 1 : 0);
  if (!self.device().is_cpu() && self.numel() > 0) {
    const element::OutsideTriangle outside{columns, edge, kLower};
    const Tensor mask = view(generated(rows * columns, DType::boolean, outside), {rows, columns});
    return out.is_same(self) ? masked_fill_(self, mask, 0) : masked_fill(self, mask, 0);
  }
  const bool in_place = out.is_same(self) && self.is_contiguous();
  Tensor result = in_place ? self : allocate(self.shape(), self.dtype());
  if (self.numel() == 0) {
    return result;
  }
  if (!self.is_contiguous()) {
    cpu::copy(result, self);
  }
  std::byte* target = result.raw_data();
  const std::byte* source = self.is_contiguous() && !in_place ? self.raw_data() : nullptr;
  const auto item = static_cast<std::int64_t>(item_size(self.dtype()));
  cpu::parallel_for(
      self.numel() / columns, cpu::kGrain / columns + 1, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t row = begin; row < end; ++row) {
          const std::int64_t start = row * columns * item;
          const std::int64_t left = std::clamp<std::int64_t>(row % rows + edge, 0, columns) * item;
          const std::int64_t right = columns * item - left;
          std::memset(target + start + (kLower ? left : 0), 0,
                      static_cast<std::size_t>(kLower ? right : left));
          if (source != nullptr) {
            const std::int64_t kept = start + (kLower ? 0 : left);
            std::memcpy(target + kept, source + kept,
                        static_cast<std::size_t>(kLower ? left : right));
          }
        }
      });
  return result;
}

Tensor embedded(const Tensor& self, std::int64_t offset, std::int64_t dim1, std::int64_t dim2) {
  const std::int64_t rows = wrap_dim(dim1, self.dim() + 1);
  const std::int64_t columns = wrap_dim(dim2, self.dim() + 1);
  require(rows != columns, "diag_embed: {} and {} are the same dimension", dim1, dim2);
  constexpr std::int64_t kFarthest = std::int64_t{1} << 58;
  const std::int64_t side = self.size(-1) + std::abs(std::clamp(offset, -kFarthest, kFarthest));
  const Dims batch = self.shape().without(self.dim() - 1);
  const Dims shape =
      inserted(inserted(batch, std::min(rows, columns), side), std::max(rows, columns), side);
  Geometry place(shape);
  place.diagonal(offset, rows, columns);
  return _spread(self, shape, place.strides, place.offset);
}

const Definitions kDefinitions([] {
  define("tril[_](Tensor self, int diagonal=0)", "With zeros above a diagonal.")
      .writer(triangle<true>)
      .anywhere()
      .derivative("self: diagonal", tril);
  define("triu[_](Tensor self, int diagonal=0)", "With zeros below a diagonal.")
      .writer(triangle<false>)
      .anywhere()
      .derivative("self: diagonal", triu);
  define("diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1)",
         "Matrices that have the last dimension on a diagonal.")
      .composite(embedded);
  define("diag(Tensor self, int diagonal=0)",
         "A matrix with this vector on a diagonal, or a diagonal of this matrix.")
      .composite([](const Tensor& self, std::int64_t offset) {
        require(self.dim() == 1 || self.dim() == 2,
                "diag: expected a vector or a matrix, found {} dimensions", self.dim());
        return self.dim() == 1 ? diag_embed(self, offset) : clone(diagonal(self, offset));
      });
  define("diagflat(Tensor self, int offset=0)", "A matrix with all the elements on a diagonal.")
      .composite([](const Tensor& self, std::int64_t offset) {
        return diag_embed(flatten(self), offset);
      });
});

}  // namespace
}  // namespace hr::ops
