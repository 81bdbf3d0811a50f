/// Weights in the layout of Note [Words and panels].
///
/// Note [Packed weights]
/// The layout suits one processor, so no tensor and no file holds it. An operator takes the plain
/// weight, and the first call packs it. The packed copy lives as long as the weight's memory does,
/// and is made again after an operator has written to that.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cpu/inference/microkernels.h"

namespace hr::cpu {

enum class Method : std::uint8_t {
  /// A matrix for each group.
  direct,

  /// The matrices of Note [Winograd], one for each place of a mapped tile.
  winograd,

  /// No panels, but all the channels of one place in the kernel after those of another.
  depthwise,
};

struct Packing {
  Method method = Method::direct;
  Word word = Word::real;
  std::int64_t groups = 1;

  /// How many places of the kernel make one run of a Strip.
  std::int64_t run_places = 1;

  /// The width of the output's tiles, for Method::winograd.
  std::int64_t tile = 1;

  /// Taken from each output channel's integers, which then need Word::shorts. Empty if all are 0.
  std::vector<std::int32_t> zeros;

  friend bool operator==(const Packing&, const Packing&) = default;
};

struct Panels {
  /// Those with one number follow each other, since they are used in turn.
  const std::byte* at(std::int64_t number, std::int64_t matrix) const {
    return memory->data() + (number * matrices + matrix) * size;
  }

  const Microkernel* kernel = nullptr;
  std::shared_ptr<Storage> memory;
  std::int64_t matrices = 1;

  /// The panels of a matrix, the bytes of a panel, and the words of a run.
  std::int64_t count = 0;
  std::int64_t size = 0;
  std::int64_t steps = 0;

  /// The sum of each output channel's integers.
  std::vector<std::int32_t> totals;
};

/// `weight` is a convolution's or a linear layer's, float32 or int8, and has elements. Any thread
/// may call it.
std::shared_ptr<const Panels> panels_of(const Tensor& weight, const Packing& packing);

}  // namespace hr::cpu
