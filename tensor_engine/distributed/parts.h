/// The tensors of a call, as the one block of memory that a transport works on.
#pragma once

#include <vector>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/distributed/transport.h"

namespace hr::distributed {

class Parts {
 public:
  enum Use : std::uint8_t { kRead = 1, kWritten = 2, kBoth = 3 };

  Parts() = default;

  /// The block is on `device`. It is the tensor's own memory where that will do, and else holds
  /// copies if they are read. Throws for a tensor that cannot be used so, and names `call`.
  Parts(const char* call, const std::vector<Tensor>& tensors, Use use, Device device);

  /// Of one dimension. Undefined if there are no tensors.
  const Tensor& block() const { return block_; }
  void* data() const { return block_.defined() ? block_.raw_data() : nullptr; }

  /// Gives the tensors what was written to the block.
  void unpack() const;

 private:
  Tensor block_;
  std::vector<Tensor> written_;
  bool is_copy_ = false;
};

/// `Call::combine`, by the engine's kernels. `avg` sums. Throws unless `op` suits `dtype`.
decltype(Call::combine) combiner(const char* call, ReduceOp op, DType dtype);

/// `block`'s elements from `offset` on, as a tensor of that shape and those strides.
Tensor part_of(const Tensor& block, std::int64_t offset, const Dims& shape, const Dims& strides);
Tensor part_of(const Tensor& block, std::int64_t offset, const Dims& shape);

}  // namespace hr::distributed
