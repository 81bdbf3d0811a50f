/// Reads and writes of whole slices, and by flat indices.
#include <stdexcept>
#include <utility>
#include <vector>

#include "tensor_engine/ops/indexing/writing.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using cpu::Merge;

void check_index(std::string_view who, const Tensor& index) {
  if (index.dim() > 1) {
    throw std::out_of_range(
        fmt::format("{}: the index has {} dimensions, but may have one", who, index.dim()));
  }
  require(is_index_dtype(index.dtype()), "{}: the index must be int32 or int64, not {}", who,
          name_of(index.dtype()));
}

cpu::Picks picks_of(std::string_view who, const Tensor& table, std::int64_t dim,
                    const Tensor& index) {
  const std::int64_t at = wrap_dim(dim, table.dim());
  cpu::Picks picks{
      .index = index, .shape = or_one(table.shape()), .table_strides = or_one(table.strides())};
  picks.bounds = {who, at, std::exchange(picks.shape[at], index.numel())};
  picks.step = std::exchange(picks.table_strides[at], 0);
  picks.index_strides = zeros_for(picks.shape);
  picks.index_strides[at] = or_one(index.strides())[0];
  return picks;
}

Tensor selected(const Tensor& self, std::int64_t dim, const Tensor& index) {
  check_index("index_select", index);
  require(self.dim() > 0 || index.numel() == 1,
          "index_select: a tensor of no dimensions takes one index, not {}", index.numel());
  cpu::Picks picks = picks_of("index_select", self, dim, device::converted(index, DType::int64));
  // The kind of PyTorch's error depends on the path that it takes, here and in index_add.
  picks.bounds.runtime_error = self.dim() > 1 && (picks.bounds.size == 0 || picks.bounds.dim == 1);
  Tensor result = allocate(self.dim() == 0 ? Dims() : picks.shape, self.dtype());
  device::read(result, self, picks);
  return result;
}

/// `source` has a part for each index.
void check_parts(std::string_view who, const Tensor& self, std::int64_t dim, const Tensor& index,
                 const Tensor& source) {
  check_index(who, index);
  check_same_dtype(who, self, source);
  Dims shape = or_one(self.shape());
  shape[wrap_dim(dim, self.dim())] = index.numel();
  if (or_one(source.shape()) == shape) {
    return;
  }
  const std::string message = fmt::format("{}: the source has shape {}, but the indices pick {}",
                                          who, to_string(source.shape()), to_string(shape));
  const std::int64_t at = wrap_dim(dim, self.dim());
  if (who == "index_copy" && (or_one(source.shape()).size() != shape.size() ||
                              or_one(source.shape()).without(at) == shape.without(at))) {
    throw std::out_of_range(message);
  }
  throw Error(message);
}

void add_parts(const Tensor& self, std::int64_t dim, const Tensor& index, const Tensor& source,
               const Scalar& alpha) {
  check_parts("index_add", self, dim, index, source);
  change_widened(self, Merge::add, [&](const Tensor& table) {
    Tensor values = apart_from(table, source, table.dtype());
    if (alpha != Scalar(1)) {
      values = values * scalar_tensor(alpha, {.dtype = table.dtype()});
    }
    cpu::Picks picks = picks_of("index_add", table, dim, apart_from(table, index, DType::int64));
    picks.bounds.runtime_error = self.dim() > 1 && picks.bounds.dim % (self.dim() - 1) == 0;
    device::write(table, picks, values, or_one(values.strides()), Merge::add);
  });
}

void copy_parts(const Tensor& self, std::int64_t dim, const Tensor& index, const Tensor& source) {
  check_parts("index_copy", self, dim, index, source);
  const Tensor values = apart_from(self, source, self.dtype());
  const cpu::Picks picks = picks_of("index_copy", self, dim, apart_from(self, index, DType::int64));
  device::write(self, picks, values, or_one(values.strides()), Merge::assign);
}

void fill_parts(const Tensor& self, std::int64_t dim, const Tensor& index, const Tensor& value) {
  if (!is_index_dtype(index.dtype())) {
    throw std::out_of_range(fmt::format("index_fill: the index must be int32 or int64, not {}",
                                        name_of(index.dtype())));
  }
  require(index.dim() <= 1, "index_fill: the index has {} dimensions, but may have one",
          index.dim());
  require(value.dim() == 0, "index_fill: the value has {} dimensions, but may have none",
          value.dim());
  const Tensor number = value.device().is_cpu()
                            ? scalar_tensor(device::load_scalar(value), {.dtype = self.dtype()})
                            : apart_from(self, value, self.dtype());
  cpu::Picks picks = picks_of("index_fill", self, dim, apart_from(self, index, DType::int64));
  picks.bounds.wraps = true;
  device::write(self, picks, number, zeros_for(picks.shape), Merge::assign);
}

Tensor overwritten_gradient(const Tensor& grad, std::int64_t dim, const Tensor& index) {
  return index_fill(grad, dim, index, 0);
}

Tensor parts_gradient(const Tensor& grad, std::int64_t dim, const Tensor& index,
                      const Dims& shape) {
  return reshape(index_select(atleast_1d(grad), dim, index), shape);
}

/// An index that is given twice counts once.
Tensor filling_gradient(const Tensor& grad, std::int64_t dim, const Tensor& index) {
  const Tensor filled = index_fill_(zeros_like(grad, {.dtype = DType::boolean}), dim, index, true);
  return sum(masked_fill(grad, ~filled, 0));
}

/// `table` is contiguous.
cpu::Picks flat_picks(std::string_view who, const Tensor& table, const Tensor& index) {
  return {.bounds = {.who = who, .size = table.numel(), .wraps = true},
          .index = index,
          .step = 1,
          .shape = index.shape(),
          .table_strides = zeros_for(index.shape()),
          .index_strides = index.strides()};
}

/// The same places in a `table` of any strides, which has dimensions and elements.
cpu::Picks strided_picks(std::string_view who, const Tensor& table, const Tensor& index) {
  device::check_indices(index, {.who = who, .size = table.numel(), .wraps = true});
  std::vector<cpu::Axis> axes;
  axes.reserve(table.shape().size());
  Tensor rest = remainder(index, table.numel());
  for (std::int64_t dim = table.dim(); dim-- > 0;) {
    const std::int64_t size = table.shape()[dim];
    axes.push_back(
        {{.who = who, .dim = dim, .size = size}, remainder(rest, size), table.strides()[dim]});
    rest = floor_divide(rest, size);
  }
  cpu::Picks picks = device::fold_axes(axes, index.shape());
  picks.shape = index.shape();
  picks.table_strides = zeros_for(index.shape());
  picks.index_strides = picks.index.strides();
  return picks;
}

Tensor taken(const Tensor& self, const Tensor& index) {
  require(index.dtype() == DType::int64, "take: the index must be int64, not {}",
          name_of(index.dtype()));
  Tensor result = allocate(index.shape(), self.dtype());
  // Packing would cost more than finding each place, and may not fit in memory.
  if (!self.is_contiguous() && index.numel() < self.numel() / 16) {
    device::read(result, self, strided_picks("take", self, index));
  } else {
    const Tensor table = device::packed(self, self.dtype());
    device::read(result, table, flat_picks("take", table, index));
  }
  return result;
}

void put_into(const Tensor& self, const Tensor& index, const Tensor& source, bool accumulate) {
  require(index.dtype() == DType::int64, "put: the index must be int64, not {}",
          name_of(index.dtype()));
  check_same_dtype("put", self, source);
  if (source.numel() != index.numel()) {
    throw std::out_of_range(
        fmt::format("put: there are {} values for {} indices", source.numel(), index.numel()));
  }
  const Tensor table =
      device::packed(self, accumulate ? cpu::compute_dtype(self.dtype()) : self.dtype());
  const Tensor values = device::packed(apart_from(table, source, table.dtype()), table.dtype());
  device::write(table, flat_picks("put", table, apart_from(table, index, DType::int64)), values,
                contiguous_strides(index.shape()), accumulate ? Merge::add : Merge::assign);
  if (!table.is_same(self)) {
    device::copy(self, table);
  }
}

const Definitions kDefinitions([] {
  define("index_select(Tensor self, int dim, Tensor index)",
         "The parts at the given indices of a dimension.")
      .kernel(selected)
      .anywhere()
      .derivative("self: self.shape, dim, index",
                  [](const Tensor& grad, const Dims& shape, std::int64_t dim, const Tensor& index) {
                    return index_add_(new_zeros(grad, shape), dim, index, grad);
                  });
  define("index_add[_](Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1)",
         "With the parts of `alpha * source` added at the given indices of a dimension.")
      .mutation(add_parts)
      .anywhere()
      .derivative("self", [](const Tensor& grad) { return grad; })
      .derivative("source: dim, index, source.shape, alpha",
                  [](const Tensor& grad, std::int64_t dim, const Tensor& index, const Dims& shape,
                     const Scalar& alpha) {
                    const Tensor parts = parts_gradient(grad, dim, index, shape);
                    return alpha == Scalar(1) ? parts
                                              : parts * (is_complex(alpha.dtype())
                                                             ? Scalar(std::conj(alpha.to_complex()))
                                                             : alpha);
                  });
  define("index_copy[_](Tensor self, int dim, Tensor index, Tensor source)",
         "With the parts of `source` at the given indices of a dimension.")
      .mutation(copy_parts)
      .anywhere()
      .derivative("self: dim, index", overwritten_gradient)
      .derivative("source: dim, index, source.shape", parts_gradient);
  define("index_fill[_](Tensor self, int dim, Tensor index, Operand value)",
         "With `value` at the given indices of a dimension.")
      .mutation(fill_parts)
      .anywhere()
      .derivative("self: dim, index", overwritten_gradient)
      .derivative("value: dim, index", filling_gradient)
      .names(names::same);
  define("take(Tensor self, Tensor index)",
         "The elements at the given places of the flattened tensor.")
      .kernel(taken)
      .anywhere()
      .derivative("self: self.shape, index",
                  [](const Tensor& grad, const Dims& shape, const Tensor& index) {
                    return put_(new_zeros(grad, shape), index, grad, true);
                  });
  define("put[_](Tensor self, Tensor index, Tensor source, bool accumulate=False)",
         "With `source` written or added at the given places of the flattened tensor.")
      .mutation(put_into)
      .anywhere()
      .derivative("self: index, accumulate",
                  [](const Tensor& grad, const Tensor& index, bool accumulate) {
                    return accumulate ? grad : put(grad, index, new_zeros(grad, index.shape()));
                  })
      .derivative("source: index, source.shape",
                  [](const Tensor& grad, const Tensor& index, const Dims& shape) {
                    return reshape(take(grad, index), shape);
                  });
});

}  // namespace
}  // namespace hr::ops
