#include "tensor_engine/core/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/recycling.h"
#include "tensor_engine/core/accelerator.h"
#include "tensor_engine/core/geometry.h"
#include "tensor_engine/core/memory.h"

namespace hr {
namespace {

constexpr std::int64_t kLargest = std::int64_t{1} << 58;

[[noreturn, gnu::cold, gnu::noinline]] void refuse_shape(const Dims& shape, bool negative) {
  throw Error(negative
                  ? fmt::format("the shape {} has a negative size", to_string(shape))
                  : fmt::format("the size of a tensor of shape {} overflows", to_string(shape)));
}

/// Sizes of zero count as one in the bound, since strides multiply the others.
std::int64_t checked_count(const Dims& shape) {
  std::int64_t bound = 1;
  bool empty = false;
  for (const std::int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bound, std::max<std::int64_t>(size, 1), &bound) ||
        bound > kLargest) {
      refuse_shape(shape, size < 0);
    }
    empty |= size == 0;
  }
  return empty ? 0 : bound;
}

/// `order` lists the dimensions from the finest stride up.
Dims strides_in_order(const Dims& shape, const Dims& order) {
  checked_count(shape);
  Dims strides = shape;
  std::int64_t step = 1;
  for (const std::int64_t dim : order) {
    strides[dim] = step;
    step *= std::max<std::int64_t>(shape[dim], 1);
  }
  return strides;
}

Dims last_first(std::size_t count) {
  Dims order;
  for (std::size_t i = count; i-- > 0;) {
    order.push_back(static_cast<std::int64_t>(i));
  }
  return order;
}

/// A stride of zero says nothing about order, so this is no strict weak order and no std::sort.
Dims finest_first(const Dims& shape, const Dims& strides) {
  Dims order = last_first(shape.size());
  for (std::size_t next = 1; next < order.size(); ++next) {
    std::size_t moving = next;
    for (std::size_t i = next; i-- > 0;) {
      const std::int64_t placed = std::abs(strides[order[i]]);
      const std::int64_t own = std::abs(strides[order[moving]]);
      if (placed == 0 || own == 0) {
        continue;
      }
      if (placed < own) {
        break;
      }
      if (placed > own || shape[order[i]] > shape[order[moving]]) {
        std::swap(order[i], order[moving]);
        moving = i;
      }
    }
  }
  return order;
}

Tensor tensor_on(std::shared_ptr<Storage> storage, const Dims& shape, const Dims& strides,
                 std::int64_t count, DType dtype) {
  return Tensor(std::make_shared<TensorImpl>(std::move(storage), shape, strides, 0, count, dtype));
}

std::shared_ptr<Storage> memory_for(std::int64_t count, DType dtype, Device device) {
  const std::size_t size = static_cast<std::size_t>(count) * item_size(dtype);
  return device.is_cpu() ? engine_memory(size)
                         : accelerator().allocate(size, accelerator().resolve(device));
}

struct Extent {
  const std::byte* first;
  const std::byte* end;
};

Extent extent_of(const Tensor& tensor) {
  const auto item = static_cast<std::int64_t>(item_size(tensor.dtype()));
  Extent extent{tensor.raw_data(), tensor.raw_data() + item};
  for (std::size_t i = 0; i < tensor.shape().size(); ++i) {
    const std::int64_t span = (tensor.shape()[i] - 1) * tensor.strides()[i] * item;
    (span < 0 ? extent.first : extent.end) += span;
  }
  return extent;
}

/// Marks the place of each element, for a tensor that has some.
bool visits_a_place_twice(const Tensor& tensor) {
  const Extent extent = extent_of(tensor);
  const auto places =
      static_cast<std::size_t>(extent.end - extent.first) / item_size(tensor.dtype());
  const auto count = static_cast<std::size_t>(tensor.numel());
  if (count > places) {
    return true;
  }
  std::vector<bool> visited(places);
  for (std::int64_t element = 0; element < tensor.numel(); ++element) {
    std::size_t place = 0;
    std::int64_t rest = element;
    for (std::size_t i = 0; i < tensor.shape().size(); ++i) {
      place += static_cast<std::size_t>(rest % tensor.shape()[i] * std::abs(tensor.strides()[i]));
      rest /= tensor.shape()[i];
    }
    if (visited[place]) {
      return true;
    }
    visited[place] = true;
  }
  return false;
}

}  // namespace

Device& working_device() {
  thread_local Device device;
  return device;
}

Tensor allocate(const Dims& shape, DType dtype) {
  return allocate(shape, dtype, working_device());
}

Tensor allocate(const Dims& shape, const Dims& strides, DType dtype) {
  return allocate(shape, strides, dtype, working_device());
}

Tensor allocate(const Dims& shape, DType dtype, Device device) {
  const std::int64_t count = checked_count(shape);
  Tensor tensor = tensor_on(memory_for(count, dtype, device), shape, shape, count, dtype);
  std::int64_t* strides = tensor.impl()->strides.begin();
  std::int64_t step = 1;
  for (std::size_t i = shape.size(); i-- > 0;) {
    step *= std::max<std::int64_t>(std::exchange(strides[i], step), 1);
  }
  return tensor;
}

Tensor allocate(const Dims& shape, const Dims& strides, DType dtype, Device device) {
  const std::int64_t count = checked_count(shape);
  std::int64_t reach = 1;
  bool fits = shape.size() == strides.size();
  for (std::size_t i = 0; fits && i < shape.size(); ++i) {
    std::int64_t span = 0;
    fits = strides[i] >= 0 && strides[i] <= kLargest &&
           !__builtin_mul_overflow(std::max<std::int64_t>(shape[i] - 1, 0), strides[i], &span) &&
           span <= kLargest && (reach += span) <= kLargest;
  }
  if (!fits) {
    throw Error(fmt::format("a tensor of shape {} cannot have the strides {}", to_string(shape),
                            to_string(strides)));
  }
  return tensor_on(memory_for(count == 0 ? 0 : reach, dtype, device), shape, strides, count, dtype);
}

Tensor number_tensor(const Scalar& value) {
  Tensor tensor = tensor_on(memory_for(1, value.dtype(), Device::cpu()), {}, {}, 1, value.dtype());
  tensor.impl()->is_number = true;
  std::byte* data = tensor.storage()->data();
  if (value.dtype() == DType::boolean) {
    *reinterpret_cast<bool*>(data) = value.to_bool();
  } else if (value.dtype() == DType::int64) {
    *reinterpret_cast<std::int64_t*>(data) = value.to_int();
  } else if (value.dtype() == DType::float64) {
    *reinterpret_cast<double*>(data) = value.to_double();
  } else {
    *reinterpret_cast<std::complex<double>*>(data) = value.to_complex();
  }
  return tensor;
}

Dims strides_in(const Dims& shape, MemoryFormat format) {
  if (format == MemoryFormat::contiguous || format == MemoryFormat::preserve) {
    return strides_in_order(shape, last_first(shape.size()));
  }
  const bool planar = format == MemoryFormat::channels_last;
  if (shape.size() != (planar ? 4U : 5U)) {
    throw Error(fmt::format("{} needs {} dimensions, not {}",
                            planar ? "channels_last" : "channels_last_3d", planar ? 4 : 5,
                            shape.size()));
  }
  return strides_in_order(shape, planar ? Dims{1, 3, 2, 0} : Dims{1, 4, 3, 2, 0});
}

Dims strides_like(const Tensor& like, MemoryFormat format) {
  if (format != MemoryFormat::preserve) {
    return strides_in(like.shape(), format);
  }
  if (like.is_dense() && std::ranges::all_of(like.strides(), [](auto step) { return step >= 0; })) {
    return like.strides();
  }
  return strides_in_order(like.shape(), finest_first(like.shape(), like.strides()));
}

bool is_contiguous(const Tensor& tensor, MemoryFormat format) {
  if (format == MemoryFormat::contiguous || format == MemoryFormat::preserve) {
    return tensor.is_contiguous();
  }
  if (tensor.dim() != (format == MemoryFormat::channels_last ? 4 : 5)) {
    return false;
  }
  const Dims wanted = strides_in(tensor.shape(), format);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (tensor.shape()[i] != 1 && tensor.strides()[i] != wanted[i]) {
      return false;
    }
  }
  return true;
}

Tensor view_of(const Tensor& tensor, Dims shape, Dims strides, std::int64_t offset) {
  const TensorImpl& source = *tensor.impl();
  const std::int64_t count = checked_count(shape);
  if (count == 0) {
    // It may start past the end, where no pointer may point.
    const auto capacity =
        static_cast<std::int64_t>(source.storage->size() / item_size(source.dtype));
    offset = std::clamp<std::int64_t>(offset, 0, capacity);
  }
  auto impl = make_recycled<TensorImpl>(source.storage, std::move(shape), std::move(strides),
                                        offset, count, source.dtype);
  impl->view_flaw = source.view_flaw;
  impl->base = source.base ? source.base : tensor.impl();
  return Tensor(std::move(impl));
}

Tensor detached(const Tensor& tensor) {
  Tensor alias =
      tensor_on(tensor.storage(), tensor.shape(), tensor.strides(), tensor.numel(), tensor.dtype());
  alias.impl()->offset = tensor.storage_offset();
  alias.impl()->sparse = tensor.impl()->sparse;
  return alias;
}

void rebind(const Tensor& tensor, const Tensor& other) {
  TensorImpl& impl = *tensor.impl();
  const TensorImpl& source = *other.impl();
  if (impl.storage != source.storage) {
    impl.storage = source.storage;
    impl.base = nullptr;
    impl.view_flaw = 0;
  }
  if (impl.shape.size() != source.shape.size()) {
    impl.names = nullptr;
  }
  impl.shape = source.shape;
  impl.strides = source.strides;
  impl.offset = source.offset;
  impl.count = source.count;
  impl.dtype = source.dtype;
  impl.sparse = source.sparse;
}

std::int64_t wrap_dim(std::int64_t dim, std::int64_t count) {
  const std::int64_t range = std::max<std::int64_t>(count, 1);
  if (dim < -range || dim >= range) {
    throw std::out_of_range(
        fmt::format("dimension {} is out of range for a tensor of {} dimensions", dim, count));
  }
  return dim < 0 ? dim + range : dim;
}

Dims broadcast_shapes(const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t i = 0, at = result.size() - shorter.size(); i < shorter.size(); ++i, ++at) {
    if (result[at] == 1) {
      result[at] = shorter[i];
    } else if (shorter[i] != 1 && shorter[i] != result[at]) {
      throw Error(fmt::format("the shapes {} and {} do not broadcast: they differ at dimension {}",
                              to_string(a), to_string(b), at));
    }
  }
  return result;
}

bool overlaps_itself(const Tensor& tensor) {
  for (std::size_t i = 0; i < tensor.shape().size(); ++i) {
    if (tensor.strides()[i] == 0 && tensor.shape()[i] > 1) {
      return tensor.numel() > 0;
    }
  }
  return tensor.dim() > 1 && !tensor.is_contiguous() &&
         may_overlap_itself(tensor.shape(), tensor.strides()) && visits_a_place_twice(tensor);
}

Overlap overlap(const Tensor& a, const Tensor& b) {
  // Two storages can share memory, as those of two calls of from_numpy do.
  const auto apart = [](const Extent& x, const Extent& y) {
    return !std::less<>()(x.first, y.end) || !std::less<>()(y.first, x.end);
  };
  const Storage& of_a = *a.storage();
  const Storage& of_b = *b.storage();
  if (apart({of_a.data(), of_a.data() + of_a.size()}, {of_b.data(), of_b.data() + of_b.size()}) ||
      a.numel() == 0 || b.numel() == 0) {
    return Overlap::none;
  }
  if (a.raw_data() == b.raw_data() && a.shape() == b.shape() && a.strides() == b.strides() &&
      item_size(a.dtype()) == item_size(b.dtype())) {
    return Overlap::same;
  }
  return apart(extent_of(a), extent_of(b)) ? Overlap::none : Overlap::some;
}

}  // namespace hr
