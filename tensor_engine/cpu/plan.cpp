#include "tensor_engine/cpu/plan.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace hr::cpu {
namespace {

/// The stride of `tensor` along `dim` of the `shape` that it is broadcast to.
std::int64_t stride_along(const Tensor& tensor, const Dims& shape, std::size_t dim) {
  const std::size_t missing = shape.size() - tensor.shape().size();
  return dim < missing || tensor.shape()[dim - missing] != shape[dim]
             ? 0
             : tensor.strides()[dim - missing];
}

/// Sorts from the finest up. `compare` may give 0 for "unknown", as a stride of zero says nothing
/// about order. So this is no strict weak order, and no std::sort.
template <class T, class Compare>
void sort_finest_first(std::span<T> items, const Compare& compare) {
  for (std::size_t next = 1; next < items.size(); ++next) {
    std::size_t moving = next;
    for (std::size_t i = next; i-- > 0;) {
      const std::int64_t order = compare(items[i], items[moving]);
      if (order < 0) {
        break;
      }
      if (order > 0) {
        std::swap(items[i], items[moving]);
        moving = i;
      }
    }
  }
}

bool continues(const Plan::Level& inner, const Plan::Level& outer) {
  for (std::size_t k = 0; k < Plan::kMaxOperands; ++k) {
    if (inner.steps[k] * inner.count != outer.steps[k]) {
      return false;
    }
  }
  return true;
}

}  // namespace

Plan::Plan(const Dims& shape, std::span<const Tensor* const> operands) {
  Steps sizes{};
  for (std::size_t k = 0; k < operands.size(); ++k) {
    origins_.at(k) = operands[k]->raw_data();
    sizes[k] = static_cast<std::int64_t>(item_size(operands[k]->dtype()));
  }
  count_ = std::ranges::find(shape, 0) == shape.end() ? 1 : 0;
  for (std::size_t dim = shape.size(); count_ > 0 && dim-- > 0;) {
    if (shape[dim] > 1) {
      Level& level = levels_.at(depth_++) = {shape[dim], {}};
      for (std::size_t k = 0; k < operands.size(); ++k) {
        level.steps[k] = stride_along(*operands[k], shape, dim) * sizes[k];
      }
      count_ *= shape[dim];
    }
  }
  sort_finest_first(std::span(levels_.data(), depth_), [&](const Level& a, const Level& b) {
    std::int64_t order = 0;
    for (std::size_t k = 0; k < operands.size() && order == 0; ++k) {
      order = a.steps[k] == 0 || b.steps[k] == 0 ? 0 : std::abs(a.steps[k]) - std::abs(b.steps[k]);
    }
    return order;
  });
  std::size_t kept = 0;
  for (std::size_t i = 0; i < depth_; ++i) {
    if (kept > 0 && continues(levels_[kept - 1], levels_[i])) {
      levels_[kept - 1].count *= levels_[i].count;
    } else {
      levels_[kept++] = levels_[i];
    }
  }
  if (kept == 0) {
    levels_[kept++] = {count_, sizes};
  }
  if (kept == 1) {
    levels_[kept++] = {1, {}};
  }
  depth_ = kept;
}

void Plan::make_second(std::size_t level) {
  std::rotate(levels_.data() + 1, levels_.data() + level, levels_.data() + level + 1);
}

void Plan::walk(std::int64_t begin, std::int64_t end, const void* closure,
                void (*row)(const void*, const Pointers&, const Steps&, std::int64_t)) const {
  if (begin >= end) {
    return;
  }
  std::array<std::int64_t, std::tuple_size_v<decltype(levels_)>> at;
  Pointers pointers = origins_;
  const auto move_to = [&](std::size_t level, std::int64_t index) {
    for (std::size_t k = 0; k < kMaxOperands; ++k) {
      pointers[k] += (index - at[level]) * levels_[level].steps[k];
    }
    at[level] = index;
  };
  std::int64_t rest = begin;
  for (std::size_t level = 0; level < depth_; ++level) {
    at[level] = 0;
    move_to(level, rest % levels_[level].count);
    rest /= levels_[level].count;
  }
  while (true) {
    const std::int64_t length = std::min(levels_[0].count - at[0], end - begin);
    row(closure, pointers, levels_[0].steps, length);
    begin += length;
    if (begin == end) {
      return;
    }
    if (at[0] != 0) {
      move_to(0, 0);
    }
    std::size_t level = 1;
    for (; at[level] + 1 == levels_[level].count; ++level) {
      move_to(level, 0);
    }
    move_to(level, at[level] + 1);
  }
}

Dims result_strides(const Dims& shape, std::span<const Tensor* const> operands) {
  const bool contiguous = std::ranges::all_of(operands, [&](const Tensor* operand) {
    return operand->shape() == shape && operand->is_contiguous();
  });
  Dims order;
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    order.push_back(static_cast<std::int64_t>(dim));
  }
  const auto compare = [&](std::int64_t a, std::int64_t b) -> std::int64_t {
    for (const Tensor* operand : operands) {
      const std::int64_t of_a = std::abs(stride_along(*operand, shape, a));
      const std::int64_t of_b = std::abs(stride_along(*operand, shape, b));
      if (of_a != 0 && of_b != 0 && (of_a != of_b || shape[a] > shape[b])) {
        return of_a == of_b ? 1 : of_a - of_b;
      }
    }
    return 0;
  };
  if (!contiguous) {
    sort_finest_first(std::span(order.begin(), order.size()), compare);
  }
  Dims strides = shape;
  // Unsigned, since a shape that overflows is for `allocate` to refuse.
  std::uint64_t step = 1;
  for (const std::int64_t dim : order) {
    strides[dim] = static_cast<std::int64_t>(step);
    step *= std::max<std::int64_t>(shape[dim], 1);
  }
  return strides;
}

}  // namespace hr::cpu
