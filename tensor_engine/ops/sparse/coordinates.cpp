/// Making sparse tensors, and taking them apart.
#include <algorithm>

#include "tensor_engine/api/sparse_operators.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/sparse/entries.h"

namespace hr::ops {
namespace {

Dims trailing(const Dims& shape, std::int64_t skipped) {
  return Dims(std::span(shape.begin() + skipped, shape.end()));
}

/// The given shape, once it is checked, or else the smallest that holds the entries.
Dims shape_for(const Tensor& indices, const Tensor& values, const std::optional<Dims>& size) {
  const std::int64_t sparse_dims = indices.size(0);
  Dims shape;
  for (std::int64_t dim = 0; dim < sparse_dims; ++dim) {
    const Tensor row = select(indices, 0, dim);
    const std::int64_t least = row.numel() == 0 ? 0 : min(row).item().to_int();
    const std::int64_t most = row.numel() == 0 ? -1 : max(row).item().to_int();
    const bool sized = size && dim < std::ssize(*size);
    const std::int64_t limit = sized ? (*size)[dim] : std::numeric_limits<std::int64_t>::max();
    require(least >= 0 && most < limit, "sparse_coo_tensor: index {} is outside dimension {}{}",
            least < 0 ? least : most, dim, sized ? fmt::format(" of size {}", limit) : "");
    shape.push_back(sized ? limit : most + 1);
  }
  for (const std::int64_t length : trailing(values.shape(), 1)) {
    shape.push_back(length);
  }
  require(!size || *size == shape,
          "sparse_coo_tensor: indices of shape {} and values of shape {} do not fit the size {}",
          to_string(indices.shape()), to_string(values.shape()), to_string(size.value_or(shape)));
  return shape;
}

Tensor checked(const Tensor& given, const Tensor& values, const std::optional<Dims>& size,
               const TensorOptions& options, std::optional<bool> is_coalesced) {
  require(given.dim() == 2 && values.dim() > 0 && given.size(1) == values.size(0),
          "sparse_coo_tensor: indices need a column for each row of values, but the shapes are {} "
          "and {}",
          to_string(given.shape()), to_string(values.shape()));
  require(is_integral(given.dtype()) || given.numel() == 0,
          "sparse_coo_tensor: indices must be integers, not {}", name_of(given.dtype()));
  const Tensor indices = to(given, options.device.value_or(values.device()), DType::int64);
  const Dims shape = shape_for(indices, values, size);
  element_count(shape);
  require(!is_coalesced.value_or(false) ||
              all(diff(place_numbers(indices, shape)) > 0).item().to_bool(),
          "sparse_coo_tensor: is_coalesced is set, but the indices repeat or are out of order");
  const Tensor stored = to(options.requires_grad ? detach(values) : values, options.device,
                           options.dtype.value_or(values.dtype()));
  return _sparse_from(indices, stored, shape, is_coalesced.value_or(false) || given.size(1) < 2);
}

Tensor merged(const Tensor& self) {
  const SparseParts parts = parts_of(self, "coalesce");
  const auto [numbers, order] = sort(place_numbers(parts.indices, self.shape()), 0, false, true);
  const Tensors runs = unique_consecutive(numbers, true, true);
  const Tensor firsts = index_select(order, 0, cumsum(runs[2], 0) - runs[2]);
  Dims shape = parts.values.shape();
  shape[0] = firsts.numel();
  const Tensor sums =
      index_add_(new_zeros(parts.values, shape), 0, runs[1], index_select(parts.values, 0, order));
  return sparse_tensor(self.shape(), {index_select(parts.indices, 1, firsts), sums, true});
}

Tensor from_dense(const Tensor& self, std::optional<std::int64_t> wanted) {
  if (self.is_sparse()) {
    const std::int64_t has = parts_of(self, "to_sparse").indices.size(0);
    require(wanted.value_or(has) == has, "to_sparse: it has {} sparse dimensions already", has);
    return self;
  }
  const std::int64_t sparse_dims = wanted.value_or(self.dim());
  require(sparse_dims <= self.dim() && sparse_dims >= std::min<std::int64_t>(self.dim(), 1),
          "to_sparse: a tensor of {} dimensions cannot have {} sparse ones", self.dim(),
          sparse_dims);
  Tensor stored = self != 0;
  if (sparse_dims < self.dim()) {
    stored = any(flatten(stored, sparse_dims), -1);
  }
  const Tensor places = contiguous(t(nonzero(stored)));
  return _sparse_from(places, clone(values_at(self, places)), self.shape(), true);
}

SparseParts distinct_parts(const Tensor& self, std::string_view op) {
  SparseParts parts = parts_of(self, op);
  require(parts.coalesced, "{}: the tensor may store a place twice. coalesce() it first.", op);
  return parts;
}

Tensor row_gradients(const Tensor& grad, const Dims& shape, const Tensor& indices,
                     std::int64_t padding_idx) {
  Tensor rows = to(reshape(indices, {indices.numel()}), DType::int64);
  Tensor values = reshape(grad, {rows.numel(), shape[1]});
  if (padding_idx >= 0) {
    const Tensor kept = select(nonzero(rows != padding_idx), 1, 0);
    rows = index_select(rows, 0, kept);
    values = index_select(values, 0, kept);
  }
  return _sparse_from(unsqueeze(rows, 0), values, shape, false);
}

void define_makers() {
  define("_sparse_from(Tensor indices, Tensor values, int[] size, bool coalesced)",
         "A sparse tensor on parts that fit.")
      .kernel([](const Tensor& indices, const Tensor& values, const Dims& size, bool coalesced) {
        return sparse_tensor(size, {indices, values, coalesced});
      })
      .anywhere()
      .constant("indices")
      .derivative("values: indices", values_at);

  define(
      "sparse_coo_tensor(Tensor indices, Tensor values, int[]? size=None, *, Options options, "
      "bool? is_coalesced=None)",
      "A sparse tensor with `values` at the places that the columns of `indices` give.")
      .composite(checked);

  define("Tensor.to_sparse(Tensor self, int? sparse_dim=None)",
         "A sparse tensor of the elements that are not zero.")
      .composite(from_dense);

  define("Tensor.sparse_mask(Tensor self, Tensor mask)",
         "A sparse tensor of the elements at the places that the sparse `mask` stores.")
      .composite([](const Tensor& self, const Tensor& mask) {
        require(self.shape() == mask.shape(), "sparse_mask: the shapes {} and {} differ",
                to_string(self.shape()), to_string(mask.shape()));
        const Tensor places = indices(coalesce(detach(mask)));
        return _sparse_from(places, clone(values_at(self, places)), self.shape(), true);
      });

  define("_sparse_embedding(Tensor weight, Tensor indices, int padding_idx)",
         "The rows of a matrix, whose gradient is sparse.")
      .kernel([](const Tensor& weight, const Tensor& indices, std::int64_t /*padding_idx*/) {
        require(weight.dim() == 2, "embedding: the weight must be a matrix");
        Dims shape = indices.shape();
        shape.push_back(weight.size(1));
        return reshape(index_select(weight, 0, reshape(indices, {indices.numel()})), shape);
      })
      .anywhere()
      .constant("indices")
      .derivative("weight: weight.shape, indices, padding_idx", row_gradients);
}

void define_readers() {
  define("_coalesce(Tensor self)", "Adds up the entries of each place.")
      .kernel(merged)
      .anywhere()
      .derivative("self", [](const Tensor& grad) { return grad; });

  define("Tensor.coalesce(Tensor self)",
         "The sparse tensor with one entry for each place, in order: itself, if it is so already.")
      .composite([](const Tensor& self) {
        return parts_of(self, "coalesce").coalesced ? self : _coalesce(self);
      });

  define("Tensor.is_coalesced(Tensor self) -> bool",
         "Whether the sparse tensor is known to have one entry for each place, in order.")
      .composite([](const Tensor& self) { return parts_of(self, "is_coalesced").coalesced; });

  define("Tensor.indices(Tensor self)", "The places of a coalesced sparse tensor, as columns.")
      .kernel([](const Tensor& self) { return distinct_parts(self, "indices").indices; })
      .anywhere()
      .constant();

  define("Tensor.values(Tensor self)", "The stored values of a coalesced sparse tensor.")
      .kernel([](const Tensor& self) { return distinct_parts(self, "values").values; })
      .anywhere()
      .derivative("self: self", [](const Tensor& grad, const Tensor& self) {
        return _sparse_from(indices(self), grad, self.shape(), true);
      });

  define("_stored(Tensor self) -> (indices, values)", "The parts as they are, without a history.")
      .kernel([](const Tensor& self) {
        const SparseParts parts = parts_of(self, "sparse");
        return std::tuple(parts.indices, parts.values);
      })
      .anywhere()
      .constant();

  define("Tensor.to_dense(Tensor self)", "A dense tensor of the same elements: itself, if it is.")
      .composite([](const Tensor& self) {
        if (!self.is_sparse()) {
          return self;
        }
        Tensor dense = zeros(self.shape(), {.dtype = self.dtype(), .device = self.device()});
        add_entries(dense, self, 1);
        return dense;
      });
}

const Definitions kDefinitions([] {
  define_makers();
  define_readers();
});

}  // namespace
}  // namespace hr::ops
