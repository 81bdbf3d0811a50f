/// Indexing by several tensors at once.
#include <algorithm>
#include <stdexcept>

#include "tensor_engine/ops/indexing/writing.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

bool is_mask(const Tensor& index) {
  return index.dtype() == DType::boolean || index.dtype() == DType::uint8;
}

void check_fit(std::string_view who, const Tensor& self, const Tensors& indices) {
  std::int64_t dim = 0;
  for (const Tensor& index : indices) {
    const bool mask = index.defined() && is_mask(index);
    if (index.defined() && (mask ? index.dim() == 0 : !is_index_dtype(index.dtype()))) {
      throw std::out_of_range(fmt::format(
          "{}: an index must be int32, int64 or a mask with dimensions, not {} of shape {}", who,
          name_of(index.dtype()), to_string(index.shape())));
    }
    const std::int64_t end = dim + (mask ? index.dim() : 1);
    if (end > self.dim()) {
      throw std::out_of_range(
          fmt::format("{}: too many indices for a tensor of {} dimensions", who, self.dim()));
    }
    if (mask &&
        !std::equal(index.shape().begin(), index.shape().end(), self.shape().begin() + dim)) {
      throw std::out_of_range(
          fmt::format("{}: a mask of shape {} does not match the shape {} from dimension {} on",
                      who, to_string(index.shape()), to_string(self.shape()), dim));
    }
    dim = end;
  }
  if (std::ranges::none_of(indices, &Tensor::defined)) {
    throw std::out_of_range(fmt::format("{}: there is no index", who));
  }
}

void check_device(std::string_view who, std::string_view what, const Tensor& self,
                  const Tensor& other, bool may_be_on_cpu) {
  if (other.device() != self.device() && !(may_be_on_cpu && other.device().is_cpu())) {
    throw Error(fmt::format("{}: the tensor is on {}, but {} on {}", who, to_string(self.device()),
                            what, to_string(other.device())));
  }
}

/// Indices on the CPU serve any device, as lists in Python must. Empty if none had to move.
Tensors moved_indices(std::string_view who, const Tensor& self, const Tensors& indices) {
  Tensors moved;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (indices[i].defined() && indices[i].device() != self.device()) {
      check_device(who, "an index is", self, indices[i], true);
      moved = moved.empty() ? indices : moved;
      moved[i] = to(indices[i], self.device());
    }
  }
  return moved;
}

/// Whether the last index is a mask, and the only index.
bool is_lone_mask(const Tensors& indices) {
  return std::ranges::none_of(indices.begin(), indices.end() - 1, &Tensor::defined) &&
         is_mask(indices.back());
}

/// An integer index for each dimension that one is given for. A mask stands for several.
std::vector<cpu::Axis> axes_of(std::string_view who, const Tensor& table, const Tensors& indices) {
  std::vector<cpu::Axis> axes;
  axes.reserve(table.shape().size());
  std::int64_t dim = 0;
  const auto add = [&](Tensor index) {
    axes.push_back({{.who = who, .dim = dim, .size = table.shape()[dim], .wraps = true},
                    std::move(index),
                    table.strides()[dim]});
    ++dim;
  };
  for (const Tensor& index : indices) {
    if (!index.defined()) {
      ++dim;
    } else if (is_mask(index)) {
      const Tensor places = device::true_coordinates(index);
      for (std::int64_t i = 0; i < index.dim(); ++i) {
        add(places.select(1, i));
      }
    } else {
      add(device::converted(index, DType::int64));
    }
  }
  return axes;
}

Dims common_shape(const std::vector<cpu::Axis>& axes) {
  Dims shape = axes[0].index.shape();
  try {
    for (const cpu::Axis& axis : std::span(axes).subspan(1)) {
      shape = broadcast_shapes(shape, axis.index.shape());
    }
  } catch (const Error& error) {
    throw std::out_of_range(
        fmt::format("{}: among the indices, {}", axes[0].bounds.who, error.what()));
  }
  return shape;
}

/// The indices' shape takes the place of the dimensions that they pick from if those are
/// neighbours, and else goes in front.
cpu::Picks picks_of(std::string_view who, const Tensor& table, const Tensors& indices) {
  const std::vector<cpu::Axis> axes = axes_of(who, table, indices);
  const Dims shape = common_shape(axes);
  cpu::Picks picks = axes.size() == 1 ? cpu::Picks{axes[0].bounds, axes[0].index, axes[0].stride}
                                      : device::fold_axes(axes, shape);
  const std::int64_t first = axes.front().bounds.dim;
  const std::int64_t place = axes.back().bounds.dim - first < std::ssize(axes) ? first : 0;
  const auto push = [&](std::int64_t size, std::int64_t table_stride, std::int64_t index_stride) {
    picks.shape.push_back(size);
    picks.table_strides.push_back(table_stride);
    picks.index_strides.push_back(index_stride);
  };
  auto next = axes.begin();
  for (std::int64_t dim = 0; dim < table.dim(); ++dim) {
    for (std::size_t i = 0; dim == place && i < shape.size(); ++i) {
      push(shape[i], 0, picks.index.strides()[i]);
    }
    if (next != axes.end() && next->bounds.dim == dim) {
      ++next;
    } else {
      push(table.shape()[dim], table.strides()[dim], 0);
    }
  }
  return picks;
}

Tensor indexed(const Tensor& self, const Tensors& indices) {
  check_fit("index", self, indices);
  if (const Tensors moved = moved_indices("index", self, indices); !moved.empty()) {
    return indexed(self, moved);
  }
  if (is_lone_mask(indices) && indices.back().dim() == self.dim()) {
    return device::where_true(self, indices.back());
  }
  const cpu::Picks picks = picks_of("index", self, indices);
  Tensor result = allocate(picks.shape, self.dtype());
  device::read(result, self, picks);
  return result;
}

Dims broadcast_strides(const Tensor& values, const Dims& shape) {
  const std::int64_t added = std::ssize(shape) - values.dim();
  Dims strides = zeros_for(shape);
  bool fits = added >= 0;
  for (std::int64_t i = 0; fits && i < values.dim(); ++i) {
    if (values.shape()[i] != 1) {
      fits = values.shape()[i] == shape[added + i];
      strides[added + i] = values.strides()[i];
    }
  }
  if (!fits) {
    throw Error(
        fmt::format("index_put: values of shape {} do not broadcast to {}, which the indices pick",
                    to_string(values.shape()), to_string(shape)));
  }
  return strides;
}

void put_into(const Tensor& self, const Tensors& indices, const Tensor& given, bool accumulate) {
  check_fit("index_put", self, indices);
  check_device("index_put", "the values are", self, given, given.dim() == 0);
  if (const Tensors moved = moved_indices("index_put", self, indices); !moved.empty()) {
    put_into(self, moved, given, accumulate);
    return;
  }
  if (!accumulate && given.numel() == 1 && given.dim() <= 1 && is_lone_mask(indices) &&
      self.dtype() <= DType::complex128) {
    Tensor mask = apart_from(self, indices.back(), DType::boolean);
    while (mask.dim() + std::ssize(indices) <= self.dim()) {
      mask = unsqueeze(mask, -1);
    }
    masked_fill_(self, mask,
                 given.device().is_cpu() ? Operand(device::load_scalar(given))
                                         : Operand(clone(reshape(given, Dims()))));
    return;
  }
  check_same_dtype("index_put", self, given);
  const cpu::Merge merge = accumulate ? cpu::Merge::add : cpu::Merge::assign;
  change_widened(self, merge, [&](const Tensor& table) {
    Tensors own = indices;
    for (Tensor& index : own) {
      if (index.defined() && !is_mask(index)) {
        index = apart_from(table, index, DType::int64);
      }
    }
    const cpu::Picks picks = picks_of("index_put", table, own);
    const Tensor values = apart_from(table, given, table.dtype());
    device::write(table, picks, values, broadcast_strides(values, picks.shape), merge);
  });
}

const Definitions kDefinitions([] {
  define("Tensor.index(Tensor self, Tensor?[] indices)",
         "What integer and boolean tensors pick, one for each dimension; None keeps one whole.")
      .kernel(indexed)
      .anywhere()
      .mixes_devices()
      .derivative("self: self.shape, indices",
                  [](const Tensor& grad, const Dims& shape, const Tensors& indices) {
                    return index_put_(new_zeros(grad, shape), indices, grad, true);
                  });
  define("index_put[_](Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False)",
         "With `values` written or added at what `indices` pick.")
      .mutation(put_into)
      .anywhere()
      .mixes_devices()
      .derivative("self: indices, accumulate",
                  [](const Tensor& grad, const Tensors& indices, bool accumulate) {
                    return accumulate ? grad : index_put(grad, indices, new_zeros(grad, Dims()));
                  })
      .derivative("values: indices", hr::index);
});

}  // namespace
}  // namespace hr::ops
