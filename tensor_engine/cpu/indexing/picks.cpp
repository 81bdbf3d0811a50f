#include "tensor_engine/cpu/indexing/picks.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "tensor_engine/core/geometry.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/indexing/pick_loops.h"
#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/cpu/plan.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

/// An element that is picked costs about as much as four that are only copied.
constexpr std::int64_t kPickGrain = kGrain / 4;

/// The loops over a shape with elements, outermost first, and where they start.
class Nest {
 public:
  Nest(PickLoop loop, const Picks& picks, const Tensor& table, const Tensor& dense,
       const Dims& dense_strides)
      : loop_(loop),
        item_(static_cast<std::int64_t>(item_size(table.dtype()))),
        start_{table.raw_data() + picks.origin * item_,
               picks.index.data<std::int64_t>(),
               dense.raw_data(),
               {},
               {},
               &picks,
               0,
               picks.bounds.size} {
    for (std::size_t i = 0; i < picks.shape.size(); ++i) {
      push({picks.shape[i], picks.table_strides[i], picks.index_strides[i], dense_strides[i]});
    }
    if (levels_.empty()) {
      levels_.emplace_back();
    }
    if (levels_.size() == 1) {
      levels_.insert(levels_.begin(), PickLevel());
    }
  }

  void run() const { run(start_, 0, levels_.size(), 0); }

  /// With `exclusive`, no element of the table is visited by two threads.
  void run_on_threads(bool exclusive) const {
    const std::int64_t parts = count_ < 2 * kPickGrain
                                   ? 1
                                   : std::min<std::int64_t>(get_num_threads(), count_ / kPickGrain);
    if (parts == 1) {
      run();
      return;
    }
    // The outermost loop that is long enough, or else the longest.
    const std::size_t none = levels_.size();
    std::size_t cut = none;
    for (std::size_t i = 0; i < none && (cut == none || levels_[cut].count < 4 * parts); ++i) {
      if ((!exclusive || levels_[i].table != 0) &&
          (cut == none || levels_[i].count > levels_[cut].count)) {
        cut = i;
      }
    }
    const PickLevel& inner = levels_.back();
    const bool cuts_rows = exclusive && cut + 1 == none;
    if (cuts_rows && inner.index == 0 && inner.count * item_ < parts * 4096 &&
        start_.high >= 16 * parts) {
      if (inner.count * item_ >= 64) {
        share_values(parts);
      } else {
        run();
      }
    } else if (cut == none || (cuts_rows && inner.count * item_ < 128)) {
      run();
    } else {
      share_loop(cut, cut + 1 == none && levels_[cut].count < count_ / 4
                          ? parts
                          : std::min(4 * parts, count_ / kPickGrain));
    }
  }

 private:
  void push(const PickLevel& level) {
    count_ *= level.count;
    if (level.count == 1) {
      return;
    }
    PickLevel* last = levels_.empty() ? nullptr : &levels_.back();
    if (last != nullptr && last->table == level.table * level.count &&
        last->index == level.index * level.count && last->dense == level.dense * level.count) {
      *last = {last->count * level.count, level.table, level.index, level.dense};
    } else {
      levels_.reserve(4);
      levels_.push_back(level);
    }
  }

  PickBlock advanced(PickBlock block, const PickLevel& level, std::int64_t turns) const {
    block.table += turns * level.table * item_;
    block.index += turns * level.index;
    block.dense += turns * level.dense * item_;
    return block;
  }

  /// The loop `cut` makes only `turns` turns.
  void run(PickBlock block, std::size_t depth, std::size_t cut, std::int64_t turns) const {
    const auto level_at = [&](std::size_t i) {
      PickLevel level = levels_[i];
      level.count = i == cut ? turns : level.count;
      return level;
    };
    block.outer = level_at(depth);
    if (depth + 2 == levels_.size()) {
      block.inner = level_at(depth + 1);
      loop_(block);
      return;
    }
    for (std::int64_t i = 0; i < block.outer.count; ++i) {
      run(advanced(block, block.outer, i), depth + 1, cut, turns);
    }
  }

  static std::int64_t share(std::int64_t total, std::int64_t part, std::int64_t parts) {
    return total / parts * part + std::min(part, total % parts);
  }

  void share_loop(std::size_t cut, std::int64_t wanted) const {
    const PickLevel& level = levels_[cut];
    const std::int64_t parts = std::min(wanted, level.count);
    parallel_for(parts, 1, [&](std::int64_t begin, std::int64_t end) {
      const std::int64_t first = share(level.count, begin, parts);
      run(advanced(start_, level, first), 0, cut, share(level.count, end, parts) - first);
    });
  }

  /// Each thread reads the whole index, and writes the rows in its part of the table.
  void share_values(std::int64_t parts) const {
    parallel_for(parts, 1, [&](std::int64_t begin, std::int64_t end) {
      PickBlock block = start_;
      block.low = share(start_.high, begin, parts);
      block.high = share(start_.high, end, parts);
      run(block, 0, levels_.size(), 0);
    });
  }

  PickLoop loop_;
  std::int64_t item_;
  PickBlock start_;
  std::vector<PickLevel> levels_;
  std::int64_t count_ = 1;
};

bool all_within(const std::int64_t* values, std::int64_t count, std::int64_t low,
                std::int64_t end) {
  std::uint64_t outside = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    outside |=
        static_cast<std::uint64_t>(values[i] < low) | static_cast<std::uint64_t>(values[i] >= end);
  }
  return outside == 0;
}

/// `step` counts elements.
void check_run(const std::int64_t* values, std::int64_t step, std::int64_t count,
               const Bounds& bounds) {
  const std::int64_t wrap = bounds.wraps ? bounds.size : 0;
  if (step == 1 && count > 32 && at_best_level<all_within>()(values, count, -wrap, bounds.size)) {
    return;
  }
  for (std::int64_t i = 0; i < (step == 0 ? 1 : count); ++i) {
    place_of(values[i * step], bounds.size, wrap, bounds);
  }
}

/// A dimension that is walked backwards is counted from its last element, so that no sum is
/// negative.
void add_places(std::int64_t* sums, const std::int64_t* values, std::int64_t step,
                std::int64_t count, const Axis& axis, bool first) {
  const std::int64_t size = axis.bounds.size;
  const std::int64_t stride = axis.stride;
  const std::int64_t from = stride < 0 ? size - 1 : 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t place = place_of(values[i * step], size, size, axis.bounds);
    sums[i] = (first ? 0 : sums[i]) + (place - from) * stride;
  }
}

bool is_empty(const Dims& shape) {
  return std::ranges::find(shape, 0) != shape.end();
}

}  // namespace

void check_indices(const Tensor& index, const Bounds& bounds) {
  if (index.is_dense()) {
    const auto* values = index.data<std::int64_t>();
    parallel_for(index.numel(), kGrain, [&](std::int64_t begin, std::int64_t end) {
      check_run(values + begin, 1, end - begin, bounds);
    });
    return;
  }
  const Plan plan(index.shape(), {&index});
  parallel_for(plan.count(), kGrain, [&](std::int64_t begin, std::int64_t end) {
    plan.for_each_row(begin, end, [&](const auto& at, const auto& steps, std::int64_t count) {
      check_run(reinterpret_cast<const std::int64_t*>(at[0]), steps[0] / 8, count, bounds);
    });
  });
}

Picks unfilled_fold(std::span<const Axis> axes, const Dims& shape) {
  Picks picks{
      .bounds = {axes[0].bounds.who, 0, 1}, .index = allocate(shape, DType::int64), .step = 1};
  for (const Axis& axis : axes) {
    const std::int64_t span = std::max<std::int64_t>(axis.bounds.size - 1, 0) * axis.stride;
    picks.bounds.size += std::abs(span);
    picks.origin += std::min<std::int64_t>(span, 0);
  }
  return picks;
}

Picks fold(std::span<const Axis> axes, const Dims& shape) {
  Picks picks = unfilled_fold(axes, shape);
  std::vector<Plan> plans;
  plans.reserve(axes.size());
  for (const Axis& axis : axes) {
    plans.push_back(Plan(shape, {&picks.index, &axis.index}));
  }
  // Every plan is in the order of the contiguous sums, so a range is the same elements in each.
  parallel_for(picks.index.numel(), kPickGrain, [&](std::int64_t begin, std::int64_t end) {
    constexpr std::int64_t kBlock = 2048;
    for (; begin < end; begin += kBlock) {
      for (std::size_t i = 0; i < axes.size(); ++i) {
        plans[i].for_each_row(begin, std::min(begin + kBlock, end),
                              [&](const auto& at, const auto& steps, std::int64_t count) {
                                add_places(reinterpret_cast<std::int64_t*>(at[0]),
                                           reinterpret_cast<const std::int64_t*>(at[1]),
                                           steps[1] / 8, count, axes[i], i == 0);
                              });
      }
    }
  });
  return picks;
}

void read(const Tensor& out, const Tensor& table, const Picks& picks) {
  if (out.numel() == 0 || table.numel() == 0) {
    check_indices(picks.index, picks.bounds);
  } else {
    Nest(reading_loop(table.dtype()), picks, table, out, contiguous_strides(picks.shape))
        .run_on_threads(false);
  }
}

void write(const Tensor& table, const Picks& picks, const Tensor& values, const Dims& value_strides,
           Merge merge) {
  const PickLoop loop = writing_loop(picks.bounds.who, table.dtype(), merge);
  check_indices(picks.index, picks.bounds);
  if (is_empty(picks.shape)) {
    return;
  }
  const Nest nest(loop, picks, table, values, value_strides);
  if (!table.is_dense() && may_overlap_itself(table.shape(), table.strides())) {
    nest.run();
  } else {
    nest.run_on_threads(true);
  }
}

Picks picks_of_all(const Tensor& table) {
  Picks picks{.bounds = {"add", 0, 1},
              .index = number_tensor(0),
              .shape = table.shape(),
              .table_strides = table.strides(),
              .index_strides = table.shape()};
  std::ranges::fill(picks.index_strides, 0);
  return picks;
}

}  // namespace hr::cpu
