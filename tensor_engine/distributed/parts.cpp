#include "tensor_engine/distributed/parts.h"

#include <fmt/core.h>

#include "base/error.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::distributed {
namespace {

void combine(ReduceOp op, const Tensor& result, const Tensor& a, const Tensor& b) {
  switch (op) {
    case ReduceOp::sum:
    case ReduceOp::avg:
      return add_out(result, a, b);
    case ReduceOp::product:
      return mul_out(result, a, b);
    case ReduceOp::min:
      return minimum_out(result, a, b);
    case ReduceOp::max:
      return maximum_out(result, a, b);
    case ReduceOp::band:
      return bitwise_and_out(result, a, b);
    case ReduceOp::bor:
      return bitwise_or_out(result, a, b);
    case ReduceOp::bxor:
      return bitwise_xor_out(result, a, b);
  }
}

}  // namespace

Tensor part_of(const Tensor& block, std::int64_t offset, const Dims& shape, const Dims& strides) {
  return {block.storage(), block.dtype(), shape, strides, block.storage_offset() + offset};
}

Tensor part_of(const Tensor& block, std::int64_t offset, const Dims& shape) {
  return part_of(block, offset, shape, strides_in(shape, MemoryFormat::contiguous));
}

Parts::Parts(const char* call, const std::vector<Tensor>& tensors, Use use, Device device) {
  std::int64_t count = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.is_sparse()) {
      throw std::invalid_argument(fmt::format("{} cannot take a sparse tensor", call));
    }
    if ((use & kWritten) != 0) {
      if (tensor.storage()->read_only() || overlaps_itself(tensor)) {
        throw Error(fmt::format(
            "{} cannot write to a tensor that is read-only or whose elements overlap", call));
      }
      written_.push_back(detached(tensor));
    }
    count += tensor.numel();
  }
  const Tensor& first = tensors.at(0);
  is_copy_ = tensors.size() > 1 || !first.is_contiguous() || first.device() != device;
  block_ = is_copy_ ? allocate({count}, first.dtype(), device) : part_of(first, 0, {count});
  for (std::size_t i = 0; is_copy_ && (use & kRead) != 0 && i < tensors.size(); ++i) {
    const auto offset = static_cast<std::int64_t>(i) * first.numel();
    copy_(part_of(block_, offset, tensors[i].shape()), detached(tensors[i]));
  }
}

void Parts::unpack() const {
  std::int64_t offset = 0;
  for (const Tensor& tensor : written_) {
    if (is_copy_) {
      copy_(tensor, part_of(block_, offset, tensor.shape()));
    } else {
      tensor.storage()->bump_version();
    }
    offset += tensor.numel();
  }
}

decltype(Call::combine) combiner(const char* call, ReduceOp op, DType dtype) {
  const DTypeKind kind = kind_of(dtype);
  const bool is_whole = kind == DTypeKind::boolean || kind == DTypeKind::signed_integer ||
                        kind == DTypeKind::unsigned_integer;
  const bool suits = kind == DTypeKind::complex ? op <= ReduceOp::avg
                     : is_whole                 ? op != ReduceOp::avg && dtype < DType::uint16
                                                : op < ReduceOp::band;
  if (!suits) {
    throw std::invalid_argument(
        fmt::format("{} cannot apply this op to tensors of {}", call, name_of(dtype)));
  }
  return [op, dtype](void* result, const void* a, const void* b, std::size_t count) {
    const auto wrapped = [&](const void* data) {
      return Tensor::from_blob(const_cast<void*>(data), dtype, {static_cast<std::int64_t>(count)},
                               {1});
    };
    if (count > 0) {
      const Tensor out = wrapped(result);
      combine(op, out, a == result ? out : wrapped(a), wrapped(b));
    }
  };
}

}  // namespace hr::distributed
