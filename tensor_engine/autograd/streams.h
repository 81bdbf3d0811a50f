/// Keeps a backward pass on the streams of its forward calls.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tensor_engine/autograd/node.h"
#include "tensor_engine/cuda/streams.h"

namespace hr::autograd {

/// Makes the GPUs and the streams of these slots current, until the end of the scope.
class [[nodiscard]] AsInForward {
 public:
  explicit AsInForward(std::span<const Slot> slots);
  AsInForward(const AsInForward&) = delete;
  AsInForward& operator=(const AsInForward&) = delete;
  ~AsInForward();

 private:
  std::optional<cuda::StreamGuard> first_;

  /// What was current on the other GPUs.
  std::vector<cuda::RawStream> others_;
};

/// The places where one pass changes streams.
class Crossings {
 public:
  /// Has the stream of `slot` wait for `gradient`, which the current stream makes.
  void hand_over(const Tensor& gradient, const Slot& slot);

  /// Has the current streams wait for all that were handed something.
  void join() const;

  bool any() const { return !entered_.empty(); }

 private:
  std::vector<cuda::Stream> entered_;
};

/// Says that the current stream of its device uses the memory of `tensor`, which may be undefined.
void use_here(const Tensor& tensor);

}  // namespace hr::autograd
