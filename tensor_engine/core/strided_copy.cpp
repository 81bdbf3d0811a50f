#include "tensor_engine/core/strided_copy.h"

#include <cstring>

namespace hr {
namespace {

/// The loops to run, outermost first, with steps in bytes.
struct Loops {
  Dims counts;
  Dims target_steps;
  Dims source_steps;
  std::int64_t item_size = 0;
};

template <std::size_t kSize>
void copy_row(std::byte* target, std::int64_t target_step, const std::byte* source,
              std::int64_t source_step, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(target + i * target_step, source + i * source_step, kSize);
  }
}

void run(const Loops& loops, std::size_t level, std::byte* target, const std::byte* source) {
  const std::int64_t count = loops.counts[level];
  const std::int64_t target_step = loops.target_steps[level];
  const std::int64_t source_step = loops.source_steps[level];
  if (level + 1 < loops.counts.size()) {
    for (std::int64_t i = 0; i < count; ++i) {
      run(loops, level + 1, target + i * target_step, source + i * source_step);
    }
  } else if (target_step == loops.item_size && source_step == loops.item_size) {
    std::memcpy(target, source, static_cast<std::size_t>(count * loops.item_size));
  } else {
    const auto row = loops.item_size == 1   ? copy_row<1>
                     : loops.item_size == 2 ? copy_row<2>
                     : loops.item_size == 4 ? copy_row<4>
                     : loops.item_size == 8 ? copy_row<8>
                                            : copy_row<16>;
    row(target, target_step, source, source_step, count);
  }
}

}  // namespace

void strided_copy(std::byte* target, const Dims& target_strides, const std::byte* source,
                  const Dims& source_strides, const Dims& shape, std::size_t item_size) {
  if (std::ranges::find(shape, 0) != shape.end()) {
    return;
  }
  Loops loops;
  loops.item_size = static_cast<std::int64_t>(item_size);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) {
      continue;
    }
    const std::int64_t target_step = target_strides[i] * loops.item_size;
    const std::int64_t source_step = source_strides[i] * loops.item_size;
    const std::size_t last = loops.counts.size() - 1;
    if (!loops.counts.empty() && loops.target_steps[last] == target_step * shape[i] &&
        loops.source_steps[last] == source_step * shape[i]) {
      loops.counts[last] *= shape[i];
      loops.target_steps[last] = target_step;
      loops.source_steps[last] = source_step;
    } else {
      loops.counts.push_back(shape[i]);
      loops.target_steps.push_back(target_step);
      loops.source_steps.push_back(source_step);
    }
  }
  if (loops.counts.empty()) {
    std::memcpy(target, source, item_size);
  } else {
    run(loops, 0, target, source);
  }
}

}  // namespace hr
