/// Tables of embeddings, and bags of them.
#include <stdexcept>

#include "base/text.h"
#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/api/sparse_operators.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/indexing/picks.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;

constexpr Int kNoPadding = -1;

Tensor rows_at(const Tensor& weight, const Tensor& indices, Int /*padding*/, bool /*by_count*/) {
  Dims shape = indices.shape();
  shape.push_back(weight.size(1));
  return reshape(index_select(weight, 0, flatten(indices)), shape);
}

Tensor table_gradient(const Tensor& grad, const Dims& shape, const Tensor& indices, Int padding,
                      bool by_count) {
  const Tensor places = flatten(indices);
  Tensor rows = reshape(grad, {places.numel(), shape[1]});
  if (by_count) {
    rows = rows / unsqueeze(index_select(bincount(places), 0, places), 1);
  }
  Tensor table = index_add_(new_zeros(rows, shape), 0, places, rows);
  return padding == kNoPadding ? table : index_fill_(table, 0, new_full(places, {1}, padding), 0);
}

/// A table, and how it is read.
struct Table {
  /// Checks `indices` too. PyTorch's error for one out of range differs between its two operators.
  Table(std::string_view name, const Tensor& table, const Tensor& indices,
        std::optional<Int> padding_idx, bool scale_by_count, bool sparse_gradient)
      : weight(table), by_count(scale_by_count), sparse(sparse_gradient) {
    require(weight.dim() == 2, "{}: the weight must have 2 dimensions, not {}", name, weight.dim());
    require(indices.dtype() == DType::int64 || indices.dtype() == DType::int32,
            "{}: the indices must be int32 or int64, not {}", name, name_of(indices.dtype()));
    require(!sparse || !by_count, "{}: scale_grad_by_freq needs sparse=False", name);
    const Int size = weight.size(0);
    if (padding_idx) {
      require(*padding_idx >= -size && *padding_idx < size,
              "{}: padding_idx is {}, but there are {} embeddings", name, *padding_idx, size);
      padding = *padding_idx < 0 ? *padding_idx + size : *padding_idx;
    }
    device::check_indices(device::converted(indices, DType::int64),
                          {.who = name, .size = size, .runtime_error = name == "embedding_bag"});
  }

  /// Shrinks the rows at `indices` in place.
  void limit_norms(const Tensor& indices, double most, double order) const {
    const NoGradGuard untracked;
    const Tensor places = unique(to(indices, DType::int64))[0];
    const Tensor rows = index_select(weight, 0, places);
    const Tensor norms = norm(rows, order, 1, true);
    index_copy_(weight, 0, places, where(norms > most, rows * (most / (norms + 1e-7)), rows));
  }

  Tensor read(const Tensor& indices) const {
    return sparse ? _sparse_embedding(weight, indices, padding)
                  : _embedding(weight, indices, padding, by_count);
  }

  const Tensor& weight;
  bool by_count;
  bool sparse;
  Int padding = kNoPadding;
};

Tensor look_up(const Tensor& input, const Tensor& weight, std::optional<Int> padding_idx,
               std::optional<double> max_norm, double norm_type, bool by_count, bool sparse) {
  const Table table("embedding", weight, input, padding_idx, by_count, sparse);
  if (max_norm) {
    table.limit_norms(input, *max_norm, norm_type);
  }
  return table.read(input);
}

void check_bag_arguments(const Tensor& input, const Tensor& weight, const Tensor& offsets,
                         const std::string& mode, bool plain_gradient, const Tensor& factors) {
  const auto expect = [](bool condition, std::string_view problem) {
    if (!condition) {
      throw std::invalid_argument(fmt::format("embedding_bag: {}", problem));
    }
  };
  expect(weight.dim() == 2, "the weight must have 2 dimensions");
  expect(input.dim() == 1 || input.dim() == 2, "the input must have 1 or 2 dimensions");
  expect(input.dim() == 1 || !offsets.defined(), "an input of 2 dimensions takes no offsets");
  expect(input.dim() == 2 || (offsets.defined() && offsets.dim() == 1),
         "an input of 1 dimension needs a vector of offsets");
  expect(mode == "sum" || mode == "mean" || mode == "max",
         "mode must be 'sum', 'mean' or 'max', not " + quote(mode));
  expect(mode != "max" || plain_gradient, "mode='max' has no scale_grad_by_freq or sparse");
  cpu::require_dtype("embedding_bag", weight.dtype(), cpu::kReals);
  if (factors.defined()) {
    expect(factors.shape() == input.shape(), "per_sample_weights must have the input's shape");
    require(mode == "sum", "embedding_bag: per_sample_weights need mode='sum'");
    require(factors.dtype() == weight.dtype(),
            "embedding_bag: per_sample_weights are {}, but the weight is {}",
            name_of(factors.dtype()), name_of(weight.dtype()));
  }
}

/// How many indices each bag has.
Tensor bag_sizes(const Tensor& input, const Tensor& offsets, bool include_last) {
  const TensorOptions integers{.dtype = DType::int64};
  if (input.dim() == 2) {
    return full({input.size(0)}, input.size(1), integers);
  }
  require(offsets.dtype() == DType::int64 || offsets.dtype() == DType::int32,
          "embedding_bag: the offsets must be int32 or int64, not {}", name_of(offsets.dtype()));
  require(offsets.numel() > 0 || !include_last, "embedding_bag: there is no last offset");
  const Tensor cuts = cat({to(offsets, DType::int64), full({1}, input.numel(), integers)});
  const Tensor sizes = diff(cuts);
  require(offsets.numel() == 0 || (select(cuts, 0, 0).item() == 0 && min(cuts).item() == 0 &&
                                   min(sizes).item().to_int() >= 0),
          "embedding_bag: the offsets must rise from 0 to at most the {} indices", input.numel());
  return narrow(sizes, 0, 0, sizes.numel() - (include_last ? 1 : 0));
}

/// In each column of each bag, the first of the largest elements. An empty bag gives zeros.
Tensor largest_in_bags(const Tensor& rows, const Tensor& bags, const Dims& shape) {
  const Int count = rows.size(0);
  const Tensor values = detach(rows);
  const Tensor spread = expand_as(unsqueeze(bags, 1), rows);
  const Tensor best = scatter_reduce_(new_zeros(values, shape), 0, spread, values, "amax", false);
  const Tensor numbers = unsqueeze(arange(count, {.dtype = DType::int64}), 1);
  const Tensor found = (values == index_select(best, 0, bags)) | isnan(values);
  const Tensor first = scatter_reduce_(new_full(bags, shape, count), 0, spread,
                                       where(found, numbers, count), "amin");
  return gather(constant_pad_nd(rows, {0, 0, 0, 1}), 0, first);
}

Tensor look_up_bags(const Tensor& input, const Tensor& weight, const Tensor& offsets,
                    std::optional<double> max_norm, double norm_type, bool by_count,
                    const std::string& mode, bool sparse, const Tensor& per_sample_weights,
                    bool include_last, std::optional<Int> padding_idx) {
  check_bag_arguments(input, weight, offsets, mode, !by_count && !sparse, per_sample_weights);
  const Table table("embedding_bag", weight, input, padding_idx, by_count, sparse);
  Tensor sizes = bag_sizes(input, offsets, include_last);
  if (max_norm) {
    table.limit_norms(input, *max_norm, norm_type);
  }
  Tensor bags = repeat_interleave(sizes);
  Tensor indices = narrow(flatten(input), 0, 0, bags.numel());
  Tensor factors = per_sample_weights.defined()
                       ? narrow(flatten(per_sample_weights), 0, 0, bags.numel())
                       : Tensor();
  if (table.padding != kNoPadding) {
    const Tensor counted = flatten(nonzero(indices != table.padding));
    for (Tensor* each : {&bags, &indices, &factors}) {
      *each = each->defined() ? index_select(*each, 0, counted) : Tensor();
    }
    sizes = bincount(bags, {}, sizes.numel());
  }
  const Dims shape{sizes.numel(), weight.size(1)};
  Tensor rows = table.read(indices);
  if (mode == "max") {
    return largest_in_bags(rows, bags, shape);
  }
  rows = factors.defined() ? rows * unsqueeze(factors, 1) : rows;
  const Tensor sums = index_add_(new_zeros(rows, shape), 0, bags, rows);
  return mode == "sum" ? sums : sums / unsqueeze(clamp_min(sizes, 1), 1);
}

const Definitions kDefinitions([] {
  define("_embedding(Tensor weight, Tensor indices, int padding_idx, bool scale_grad_by_freq)",
         "The rows at `indices`. The one at `padding_idx`, unless that is -1, has no gradient.")
      .kernel(rows_at)
      .anywhere()
      .derivative("weight: weight.shape, indices, padding_idx, scale_grad_by_freq", table_gradient);

  define(
      "nn.embedding(Tensor input, Tensor weight, int? padding_idx=None, float? max_norm=None, "
      "float norm_type=2.0, bool scale_grad_by_freq=False, bool sparse=False)",
      "The rows of `weight` at the indices in `input`.")
      .composite(look_up);

  define(
      "nn.embedding_bag(Tensor input, Tensor weight, Tensor? offsets=None, float? max_norm=None, "
      "float norm_type=2.0, bool scale_grad_by_freq=False, str mode='mean', bool sparse=False, "
      "Tensor? per_sample_weights=None, bool include_last_offset=False, int? padding_idx=None)",
      "The sum, mean or maximum of the rows of `weight` for each bag of indices.")
      .composite(look_up_bags);
});

}  // namespace
}  // namespace hr::ops
