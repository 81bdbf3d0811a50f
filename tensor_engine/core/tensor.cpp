#include "tensor_engine/core/tensor.h"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "base/error.h"
#include "tensor_engine/core/geometry.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/member_operators.h"
#include "tensor_engine/core/strided_copy.h"

namespace hr {
namespace {

const MemberOperators* engine = nullptr;

bool is_followed(const Tensor& tensor) {
  return engine != nullptr && engine->is_followed(tensor);
}

/// Only the engine has the kernels for a GPU.
bool is_for_engine(const Tensor& tensor) {
  return is_followed(tensor) || (engine != nullptr && tensor.device().is_cuda());
}

/// The elements that a layout reaches, counted from its first: [low, high).
struct Reach {
  std::int64_t low = 0;
  std::int64_t high = 0;
};

Reach reach(const Dims& shape, const Dims& strides) {
  if (shape.size() != strides.size()) {
    throw std::invalid_argument(
        fmt::format("shape {} does not match strides {}", to_string(shape), to_string(strides)));
  }
  const bool empty = element_count(shape) == 0;
  // Strides that reach no element are bounded too, since views still multiply by them.
  constexpr std::int64_t kFarthest = std::int64_t{1} << 58;
  Reach result{0, 1};
  for (std::size_t i = 0; i < shape.size(); ++i) {
    std::int64_t span = 0;
    std::int64_t& end = strides[i] < 0 ? result.low : result.high;
    if (__builtin_mul_overflow(std::max<std::int64_t>(shape[i] - 1, 0), strides[i], &span) ||
        strides[i] > kFarthest || strides[i] < -kFarthest ||
        __builtin_add_overflow(end, span, &end) || end > kFarthest || end < -kFarthest) {
      throw std::invalid_argument("strides " + to_string(strides) + " are too large");
    }
  }
  return empty ? Reach{} : result;
}

void require_cpu(const Tensor& tensor) {
  if (!tensor.device().is_cpu()) {
    throw std::invalid_argument("expected a tensor on the CPU, found one on " +
                                to_string(tensor.device()));
  }
}

bool may_overlap(const Storage& a, const Storage& b) {
  return std::less<>()(a.data(), b.data() + b.size()) &&
         std::less<>()(b.data(), a.data() + a.size());
}

}  // namespace

void install(const MemberOperators& operators) {
  engine = &operators;
}

Tensor::Tensor(std::shared_ptr<Storage> storage, DType dtype, Dims shape, Dims strides,
               std::int64_t offset) {
  const Reach used = reach(shape, strides);
  const auto capacity = static_cast<std::int64_t>(storage->size() / item_size(dtype));
  const std::int64_t count = element_count(shape);
  if (count == 0) {
    offset = 0;
  } else if (offset < -used.low || offset > capacity - used.high) {
    throw std::invalid_argument(
        fmt::format("shape {} with strides {} at offset {} does not fit a storage of {} elements",
                    to_string(shape), to_string(strides), offset, capacity));
  }
  impl_ = std::make_shared<TensorImpl>(
      TensorImpl{std::move(storage), std::move(shape), std::move(strides), offset, count, dtype});
}

Tensor Tensor::empty(const Dims& shape, DType dtype, Allocator& allocator) {
  const std::size_t size = static_cast<std::size_t>(element_count(shape)) * item_size(dtype);
  return {allocator.allocate(size), dtype, shape, contiguous_strides(shape)};
}

Tensor Tensor::from_blob(void* data, DType dtype, Dims shape, Dims strides,
                         Storage::Release release, StorageOptions options) {
  const Reach used = reach(shape, strides);
  const auto size = static_cast<std::int64_t>(item_size(dtype));
  options.foreign = true;
  auto storage = std::make_shared<Storage>(static_cast<std::byte*>(data) + used.low * size,
                                           static_cast<std::size_t>((used.high - used.low) * size),
                                           std::move(release), options);
  return {std::move(storage), dtype, std::move(shape), std::move(strides), -used.low};
}

bool Tensor::is_contiguous() const {
  std::int64_t step = 1;
  for (std::size_t i = shape().size(); i-- > 0;) {
    if (shape()[i] != 1 && strides()[i] != step) {
      return numel() == 0;
    }
    step *= shape()[i];
  }
  return true;
}

bool Tensor::is_dense() const {
  // Walks the dimensions from the finest stride up.
  for (std::int64_t step = 1; step < numel();) {
    std::size_t i = 0;
    while (i < shape().size() && (shape()[i] == 1 || strides()[i] != step)) {
      ++i;
    }
    if (i == shape().size()) {
      return false;
    }
    step *= shape()[i];
  }
  return true;
}

std::byte* Tensor::raw_data() const {
  if (is_sparse()) [[unlikely]] {
    throw TypeError("the tensor is sparse, and this needs a dense one. Use to_dense() first.");
  }
  return storage()->data() + storage_offset() * static_cast<std::int64_t>(item_size(dtype()));
}

Tensor Tensor::select(std::int64_t dim, std::int64_t index) const {
  return is_followed(*this) ? engine->select(*this, dim, index)
                            : Geometry(*this).select(dim, index).of(*this);
}

Tensor Tensor::narrow(std::int64_t dim, std::int64_t start, std::int64_t length) const {
  return is_followed(*this) ? engine->narrow(*this, dim, start, length)
                            : Geometry(*this).narrow(dim, start, length).of(*this);
}

Tensor Tensor::slice(std::int64_t dim, std::int64_t start, std::int64_t stop,
                     std::int64_t step) const {
  return is_followed(*this) ? engine->slice(*this, dim, start, stop, step)
                            : Geometry(*this).slice(dim, start, stop, step).of(*this);
}

Tensor Tensor::permute(const Dims& order) const {
  return is_followed(*this) ? engine->permute(*this, order)
                            : Geometry(*this).permute(order).of(*this);
}

Tensor Tensor::reshape(Dims shape) const {
  shape = shape_for(std::move(shape), numel());
  const Tensor source = contiguous();
  if (is_followed(source)) {
    return engine->view(source, shape);
  }
  return view_of(source, shape, strides_in(shape, MemoryFormat::contiguous),
                 source.storage_offset());
}

Tensor Tensor::clone(Allocator& allocator) const {
  const bool followed = is_followed(*this);
  if (is_for_engine(*this) && &allocator == &heap_allocator()) {
    return engine->clone(*this, MemoryFormat::preserve);
  }
  require_cpu(*this);
  Tensor copy(allocator.allocate(nbytes()), dtype(), shape(), strides_like(*this));
  if (!followed && numel() > 0 && copy.strides() == strides()) {
    std::memcpy(copy.raw_data(), raw_data(), nbytes());
  } else {
    copy.copy_(*this);
  }
  return copy;
}

Tensor Tensor::contiguous() const {
  if (is_contiguous()) {
    return *this;
  }
  if (is_for_engine(*this)) {
    return engine->clone(*this, MemoryFormat::contiguous);
  }
  Tensor copy = empty(shape(), dtype());
  copy.copy_(*this);
  return copy;
}

void Tensor::copy_(const Tensor& source) const {
  source.require_dtype(dtype());
  if (source.shape() != shape()) {
    throw std::invalid_argument(fmt::format("cannot copy shape {} into shape {}",
                                            to_string(source.shape()), to_string(shape())));
  }
  if (storage()->read_only()) {
    throw std::invalid_argument("cannot write to a read-only tensor");
  }
  if (is_for_engine(*this) || is_for_engine(source)) {
    engine->copy(*this, source);
    return;
  }
  require_cpu(*this);
  require_cpu(source);
  const Tensor from = may_overlap(*storage(), *source.storage()) ? source.clone() : source;
  strided_copy(raw_data(), strides(), from.raw_data(), from.strides(), shape(), item_size(dtype()));
  storage()->bump_version();
}

std::size_t Tensor::axis(std::int64_t dim) const {
  const std::int64_t count = this->dim();
  if (dim < -count || dim >= count) {
    throw std::out_of_range(
        fmt::format("dimension {} is out of range for a tensor of {} dimensions", dim, count));
  }
  return static_cast<std::size_t>(dim < 0 ? dim + count : dim);
}

void Tensor::require_dtype(DType expected) const {
  if (dtype() != expected) {
    throw TypeError(
        fmt::format("expected a {} tensor, found {}", name_of(expected), name_of(dtype())));
  }
}

bool identical(const Tensor& a, const Tensor& b) {
  require_cpu(a);
  require_cpu(b);
  return a.dtype() == b.dtype() && a.shape() == b.shape() &&
         (a.numel() == 0 || std::memcmp(detached(a).contiguous().raw_data(),
                                        detached(b).contiguous().raw_data(), a.nbytes()) == 0);
}

}  // namespace hr
