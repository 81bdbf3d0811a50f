/// A strided view of shared storage.
#pragma once

#include <cstdint>
#include <memory>

#include "tensor_engine/core/dims.h"
#include "tensor_engine/core/dtype.h"
#include "tensor_engine/core/storage.h"

namespace hr {

struct AutogradState;

/// A shared handle: copies of a Tensor are the same tensor, and views share its memory.
/// Strides and offsets count elements, and a negative `dim` or `index` counts from the end.
class Tensor {
 public:
  /// An undefined tensor, on which only `defined` may be called.
  Tensor() = default;

  /// Throws std::invalid_argument unless every element lies inside `storage`.
  Tensor(std::shared_ptr<Storage> storage, DType dtype, Dims shape, Dims strides,
         std::int64_t offset = 0);

  /// Contiguous and uninitialised.
  static Tensor empty(const Dims& shape, DType dtype, Allocator& allocator = heap_allocator());

  /// Wraps foreign memory whose first element is at `data`. `release` runs when the last view
  /// dies, and not if this throws.
  static Tensor from_blob(void* data, DType dtype, Dims shape, Dims strides,
                          Storage::Release release = {}, StorageOptions options = {});

  bool defined() const { return impl_ != nullptr; }
  DType dtype() const { return impl_->dtype; }
  Device device() const { return impl_->storage->device(); }
  const Dims& shape() const { return impl_->shape; }
  const Dims& strides() const { return impl_->strides; }
  std::int64_t storage_offset() const { return impl_->offset; }
  const std::shared_ptr<Storage>& storage() const { return impl_->storage; }
  std::int64_t dim() const { return static_cast<std::int64_t>(shape().size()); }
  std::int64_t size(std::int64_t dim) const { return shape()[axis(dim)]; }
  std::int64_t numel() const { return impl_->count; }
  std::size_t nbytes() const { return static_cast<std::size_t>(numel()) * item_size(dtype()); }

  bool is_contiguous() const;

  /// Whether the elements fill `nbytes` from `raw_data` on, in any order of the dimensions.
  bool is_dense() const;

  /// The first element. `data<T>` throws TypeError unless T is the element type.
  std::byte* raw_data() const;
  template <class T>
  T* data() const {
    require_dtype(kDTypeOf<T>);
    return reinterpret_cast<T*>(raw_data());
  }

  Tensor select(std::int64_t dim, std::int64_t index) const;
  Tensor narrow(std::int64_t dim, std::int64_t start, std::int64_t length) const;
  Tensor slice(std::int64_t dim, std::int64_t start, std::int64_t stop, std::int64_t step) const;
  Tensor permute(const Dims& order) const;

  /// A view if this is contiguous, else a copy. One size may be -1.
  Tensor reshape(Dims shape) const;

  /// A copy, with the same strides if this is dense and contiguous otherwise.
  Tensor clone(Allocator& allocator = heap_allocator()) const;
  Tensor contiguous() const;

  /// Copies a tensor of the same shape and dtype, which may overlap this one.
  void copy_(const Tensor& source) const;

  /// Empty until the tensor takes part in a gradient. All handles share it.
  std::shared_ptr<AutogradState>& autograd() const { return impl_->autograd; }

 private:
  struct Impl {
    std::shared_ptr<Storage> storage;
    DType dtype{};
    Dims shape;
    Dims strides;
    std::int64_t offset = 0;
    std::int64_t count = 0;
    std::shared_ptr<AutogradState> autograd;
  };

  std::size_t axis(std::int64_t dim) const;
  void require_dtype(DType expected) const;

  std::shared_ptr<Impl> impl_;
};

/// Whether dtype, shape and the bits of every element are the same.
bool identical(const Tensor& a, const Tensor& b);

}  // namespace hr
