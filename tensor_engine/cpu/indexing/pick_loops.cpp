#include "tensor_engine/cpu/indexing/pick_loops.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <type_traits>

#include "base/error.h"
#include "tensor_engine/cpu/dtypes.h"
#include "tensor_engine/cpu/indexing/element.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

struct Read {
  template <class T>
  static void apply(T& table, T& dense) {
    dense = table;
  }
};

struct Assign {
  template <class T>
  static void apply(T& table, T& dense) {
    table = dense;
  }
};

/// Integers are unsigned here, so that they wrap.
struct Add {
  template <class T>
  static void apply(T& table, T& dense) {
    table = static_cast<T>(table + dense);
  }
};

struct Multiply {
  template <class T>
  static void apply(T& table, T& dense) {
    using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
    table = static_cast<T>(static_cast<Wide>(table) * static_cast<Wide>(dense));
  }
};

/// A NaN wins.
template <bool kGreatest>
struct Extreme {
  template <class T>
  static void apply(T& table, T& dense) {
    const T value = dense;
    const T best = kGreatest ? std::max(table, value) : std::min(table, value);
    table = std::is_floating_point_v<T> && std::isnan(value) ? value : best;
  }
};

/// Apart, since a compiler that knows a bound for the size uses the string instruction itself.
[[gnu::noinline]] void copy_bytes(void* target, const void* source, std::size_t size) {
  std::memcpy(target, source, size);
}

template <class T, class Access>
void visit_row(T* table, T* dense, const PickLevel level) {
  constexpr bool kReads = std::is_same_v<Access, Read>;
  constexpr bool kMoves = kReads || std::is_same_v<Access, Assign>;
  if (level.table != 1 || level.dense != 1 || (kMoves && level.count < 4)) {
    for (std::int64_t i = 0; i < level.count; ++i) {
      Access::apply(table[i * level.table], dense[i * level.dense]);
    }
  } else if constexpr (kReads) {
    std::memcpy(dense, table, static_cast<std::size_t>(level.count) * sizeof(T));
  } else if constexpr (kMoves) {
    // For a row that is not in the cache, plain stores beat the string instruction of a long
    // memcpy.
    constexpr std::int64_t kPiece = 1024 / sizeof(T);
    for (std::int64_t i = 0; i < level.count; i += kPiece) {
      copy_bytes(table + i, dense + i,
                 static_cast<std::size_t>(std::min(kPiece, level.count - i)) * sizeof(T));
    }
  } else {
    HR_INDEPENDENT
    for (std::int64_t i = 0; i < level.count; ++i) {
      Access::apply(table[i], dense[i]);
    }
  }
}

/// The index is the same all along the inner loop.
template <class T, class Access>
void visit_rows(const PickBlock& given) {
  const PickBlock block = given;
  const Bounds& bounds = block.picks->bounds;
  const std::int64_t size = bounds.size;
  const std::int64_t wrap = bounds.wraps ? size : 0;
  const std::int64_t step = block.picks->step;
  const auto place = [&](std::int64_t i) {
    return place_of(block.index[i * block.outer.index], size, wrap, bounds);
  };
  const auto row = [&](std::int64_t i, std::int64_t at) {
    return reinterpret_cast<T*>(block.table) + (i * block.outer.table + at * step);
  };
  const auto is_ours = [&](std::int64_t at) { return at >= block.low && at < block.high; };
  // The processor cannot guess the next row, and sees too few ahead to wait for several at once.
  constexpr std::int64_t kAhead = 8;
  constexpr std::int64_t kLine = 64 / sizeof(T);
  const std::int64_t fetched = block.inner.table == 1 ? std::min(block.inner.count, 8 * kLine) : 0;
  for (std::int64_t i = 0; i < block.outer.count; ++i) {
    if (i + kAhead < block.outer.count) {
      const std::int64_t later = place(i + kAhead);
      for (std::int64_t j = 0; j < fetched && is_ours(later); j += kLine) {
        __builtin_prefetch(row(i + kAhead, later) + j);
      }
    }
    if (const std::int64_t at = place(i); is_ours(at)) {
      visit_row<T, Access>(row(i, at), reinterpret_cast<T*>(block.dense) + i * block.outer.dense,
                           block.inner);
    }
  }
}

template <class T, class Access>
void visit(const PickBlock& given) {
  if (given.inner.index == 0) {
    visit_rows<T, Access>(given);
    return;
  }
  const PickBlock block = given;
  const Bounds& bounds = block.picks->bounds;
  const std::int64_t size = bounds.size;
  const std::int64_t wrap = bounds.wraps ? size : 0;
  const std::int64_t step = block.picks->step;
  const PickLevel inner = block.inner;
  for (std::int64_t i = 0; i < block.outer.count; ++i) {
    T* table = reinterpret_cast<T*>(block.table) + i * block.outer.table;
    T* dense = reinterpret_cast<T*>(block.dense) + i * block.outer.dense;
    const std::int64_t* index = block.index + i * block.outer.index;
    if (inner.table == 0 && inner.index == 1 && inner.dense == 1 && step == 1) {
      for (std::int64_t j = 0; j < inner.count; ++j) {
        Access::apply(table[place_of(index[j], size, wrap, bounds)], dense[j]);
      }
      continue;
    }
    for (std::int64_t j = 0; j < inner.count; ++j) {
      const std::int64_t at = place_of(index[j * inner.index], size, wrap, bounds);
      Access::apply(table[j * inner.table + at * step], dense[j * inner.dense]);
    }
  }
}

template <class Access>
PickLoop moving_loop(DType dtype) {
  return switch_size(dtype, []<class T>(T) -> PickLoop { return visit<T, Access>; });
}

template <class Access>
PickLoop arithmetic_loop(std::string_view who, DType dtype) {
  return switch_dtype < kIntegers | kFloats | kComplexes > (who, dtype, []<class T>(T) -> PickLoop {
                                                if constexpr (std::is_integral_v<T>) {
                                                  return visit<std::make_unsigned_t<T>, Access>;
                                                } else {
                                                  return visit<T, Access>;
                                                }
                                              });
}

template <bool kGreatest>
PickLoop extreme_loop(std::string_view who, DType dtype) {
  return switch_dtype < kIntegers |
         kFloats > (who, dtype == DType::boolean ? DType::uint8 : dtype,
                    []<class T>(T) -> PickLoop { return visit<T, Extreme<kGreatest>>; });
}

}  // namespace

void refuse_index(const Bounds& bounds, std::int64_t index) {
  const std::string message =
      fmt::format("{}: index {} is out of range for dimension {} of size {}", bounds.who, index,
                  bounds.dim, bounds.size);
  if (bounds.runtime_error) {
    throw Error(message);
  }
  throw std::out_of_range(message);
}

PickLoop reading_loop(DType dtype) {
  return moving_loop<Read>(dtype);
}

PickLoop writing_loop(std::string_view who, DType dtype, Merge merge) {
  // Among bools, a sum is the greatest and a product the least.
  const bool flags = dtype == DType::boolean;
  switch (merge) {
    case Merge::add:
      return flags ? extreme_loop<true>(who, dtype) : arithmetic_loop<Add>(who, dtype);
    case Merge::multiply:
      return flags ? extreme_loop<false>(who, dtype) : arithmetic_loop<Multiply>(who, dtype);
    case Merge::least:
      return extreme_loop<false>(who, dtype);
    case Merge::greatest:
      return extreme_loop<true>(who, dtype);
    default:
      return moving_loop<Assign>(dtype);
  }
}

}  // namespace hr::cpu
