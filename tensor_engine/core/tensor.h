/// A strided view of shared storage.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tensor_engine/core/dims.h"
#include "tensor_engine/core/dtype.h"
#include "tensor_engine/core/storage.h"

namespace hr {

struct AutogradState;
class Index;
class Operand;
class Scalar;
struct SparseParts;

/// What the handles of one tensor share. Only the engine and the bindings touch it.
struct TensorImpl {
  std::shared_ptr<Storage> storage;
  Dims shape;
  Dims strides;
  std::int64_t offset = 0;
  std::int64_t count = 0;
  DType dtype{};

  /// It stands for a plain number, and so yields to tensors in type promotion.
  bool is_number = false;

  /// Why autograd could not follow a write through this view, or 0.
  std::uint8_t view_flaw = 0;

  /// The tensor that this is a view of, which is not a view itself.
  std::shared_ptr<TensorImpl> base;

  /// Empty until the tensor takes part in a gradient.
  std::shared_ptr<AutogradState> autograd;

  /// Empty unless a dimension has a name. "" is a dimension without one.
  std::shared_ptr<const std::vector<std::string>> names;

  /// Empty unless the tensor is sparse. See Note [Sparse tensors].
  std::shared_ptr<const SparseParts> sparse;

  /// The Python object of this tensor, while there is one.
  void* wrapper = nullptr;
};

/// A shared handle: copies of a Tensor are the same tensor, and views share its memory.
/// Strides and offsets count elements, and a negative `dim` or `index` counts from the end.
/// The operators are the functions of tensor_engine/api/operators.h.
class Tensor {
 public:
  /// An undefined tensor, on which only `defined` may be called.
  Tensor() = default;

  /// Throws std::invalid_argument unless every element lies inside `storage`.
  Tensor(std::shared_ptr<Storage> storage, DType dtype, Dims shape, Dims strides,
         std::int64_t offset = 0);

  explicit Tensor(std::shared_ptr<TensorImpl> impl) : impl_(std::move(impl)) {}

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
  std::int64_t stride(std::int64_t dim) const { return strides()[axis(dim)]; }
  std::int64_t numel() const { return impl_->count; }
  std::size_t nbytes() const { return static_cast<std::size_t>(numel()) * item_size(dtype()); }

  /// Whether the two are handles of one tensor.
  bool is_same(const Tensor& other) const { return impl_ == other.impl_; }

  /// False for the memory of `from_blob`, and so for another library's.
  bool owns_memory() const { return !storage()->foreign(); }

  /// Only the operators know the elements of such a tensor. Its memory holds one zero.
  bool is_sparse() const { return impl_->sparse != nullptr; }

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

  /// A copy without gaps, with its strides in the same order.
  Tensor clone(Allocator& allocator = heap_allocator()) const;
  Tensor contiguous() const;

  /// Copies a tensor of the same shape and dtype, which may overlap this one.
  void copy_(const Tensor& source) const;

  // The rest is defined by the engine, and its types are in tensor_engine/engine.h.

  /// The one element of a tensor that has one.
  Scalar item() const;

  /// Python's `t[i]`, `t[i, j:k, mask]` and `t[...] = value`.
  Tensor operator[](const Index& index) const;
  Tensor index(std::initializer_list<Index> indices) const;
  const Tensor& index_put_(std::initializer_list<Index> indices, const Operand& value) const;

  bool requires_grad() const;
  const Tensor& requires_grad_(bool required = true) const;
  bool is_leaf() const;

  /// Undefined until a backward pass has reached this tensor.
  Tensor grad() const;
  void set_grad(const Tensor& grad) const;
  void backward(const Tensor& gradient = {}, std::optional<bool> retain_graph = {},
                bool create_graph = false) const;

  const std::shared_ptr<TensorImpl>& impl() const { return impl_; }

 private:
  std::size_t axis(std::int64_t dim) const;
  void require_dtype(DType expected) const;

  std::shared_ptr<TensorImpl> impl_;
};

/// Whether dtype, shape and the bits of every element are the same.
bool identical(const Tensor& a, const Tensor& b);

}  // namespace hr
