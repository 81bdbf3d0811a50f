#include "tensor_engine/cpu/reduce/order.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <numeric>
#include <span>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/elements/order.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;
using element::key_of;

// An item is a key above its index, in one number. No two are equal, so any sort of them is stable.

struct Narrow {
  using Item = std::uint64_t;
  static Item item(std::uint32_t key, Int index) {
    return Item{key} << 32 | static_cast<Item>(index);
  }
  static std::uint32_t key(Item item) { return static_cast<std::uint32_t>(item >> 32); }
  static Int index(Item item) { return static_cast<std::uint32_t>(item); }
  bool operator()(Item a, Item b) const { return a < b; }
};

struct Broad {
  using Item = hwy::uint128_t;
  static Item item(std::uint64_t key, Int index) {
    return {static_cast<std::uint64_t>(index), key};
  }
  static std::uint64_t key(Item item) { return item.hi; }
  static Int index(Item item) { return static_cast<Int>(item.lo); }
  bool operator()(Item a, Item b) const { return a.hi < b.hi || (a.hi == b.hi && a.lo < b.lo); }
};

template <class Form>
void sort_items(std::span<typename Form::Item> items) {
  if (items.size() <= 8) {
    std::sort(items.begin(), items.end(), Form());
  } else {
    thread_local const hwy::Sorter sorter;
    sorter(items.data(), items.size(), hwy::SortAscending());
  }
}

/// Puts the items of ranks [first, first + count) in their places.
template <class Form>
void select_items(std::span<typename Form::Item> items, Int first, Int count) {
  const auto end = items.begin() + first + count;
  if (std::ssize(items) >= 32 * (first + count)) {
    std::partial_sort(items.begin(), end, items.end(), Form());
  } else if (count == 1 && items.size() > 4096) {
    std::nth_element(items.begin(), end - 1, items.end(), Form());
  } else {
    sort_items<Form>(items);
  }
}

/// What is asked of each line.
struct Query {
  enum class Kind : std::uint8_t { ranks, median, nanmedian, mode };

  Kind kind = Kind::ranks;
  bool descending = false;
  Int first = 0;
  Int count = 1;
};

/// Puts the answer's items in place, and returns where they start.
template <class Form>
Int answer(std::span<typename Form::Item> items, const Query& query, bool may_be_nan) {
  const Int length = std::ssize(items);
  Int first = query.first;
  if (query.kind == Query::Kind::mode) {
    sort_items<Form>(items);
    Int longest = 0;
    for (Int i = 0, run = 0; i < length; ++i) {
      run = i > 0 && Form::key(items[i]) == Form::key(items[i - 1]) ? run + 1 : 1;
      first = run > longest ? i : first;
      longest = std::max(longest, run);
    }
    return first;
  }
  if (query.kind != Query::Kind::ranks) {
    const auto is_nan = [](auto item) { return ~Form::key(item) == 0; };
    const Int numbers = length - (may_be_nan ? std::ranges::count_if(items, is_nan) : 0);
    if (numbers < length && query.kind == Query::Kind::median) {
      return std::ranges::find_if(items, is_nan) - items.begin();
    }
    first = std::max<Int>(numbers - 1, 0) / 2;
  }
  select_items<Form>(items, first, query.count);
  return first;
}

template <class Form, class T>
void answer_lines(Int* results, const T* input, const Lines& lines, const Query& query) {
  parallel_for(lines.count(), grain_for(8 * lines.length), [&](Int begin, Int end) {
    const Int length = lines.length;
    const Int stride = lines.inner;
    const auto size = static_cast<std::size_t>(length);
    const auto items = std::make_unique_for_overwrite<typename Form::Item[]>(size);
    using Key = decltype(Form::key(items[0]));
    const Key flip = query.descending ? ~Key{0} : Key{0};
    for (Int line = begin; line < end; ++line) {
      const T* values = input + lines.start(line);
      for (Int i = 0; i < length; ++i) {
        items[i] = Form::item(key_of(values[i * stride]) ^ flip, i);
      }
      const Int first = answer<Form>({items.get(), size}, query, !std::is_integral_v<T>);
      Int* indices = results + lines.start(line, query.count);
      for (Int i = 0; i < query.count; ++i) {
        indices[i * stride] = Form::index(items[first + i]);
      }
    }
  });
}

Tensor ask(const Tensor& input, Int dim, const Query& query) {
  Dims shape = input.shape();
  if (!shape.empty()) {
    shape[dim] = query.count;
  }
  Tensor results = allocate(shape, DType::int64);
  if (results.numel() == 0) {
    return results;
  }
  const Lines lines(input.shape(), dim);
  DType work = comparison_dtype(input.dtype());
  if (lines.length > std::numeric_limits<std::uint32_t>::max()) {
    // Such an index does not fit beside a 32-bit key.
    work = work <= DType::int64 ? DType::int64 : DType::float64;
  }
  const Tensor values = packed(input, work);
  switch_dtype<kCompared>("sort", work, [&]<class T>(T) {
    using Form = std::conditional_t<sizeof(T) == 4, Narrow, Broad>;
    answer_lines<Form>(results.data<Int>(), values.data<T>(), lines, query);
  });
  return results;
}

}  // namespace

Tensor ranked(const Tensor& input, std::int64_t dim, bool descending, std::int64_t first,
              std::int64_t count) {
  return ask(input, dim, {Query::Kind::ranks, descending, first, count});
}

Tensor median_indices(const Tensor& input, std::int64_t dim, bool ignore_nan) {
  return ask(input, dim, {ignore_nan ? Query::Kind::nanmedian : Query::Kind::median});
}

Tensor mode_indices(const Tensor& input, std::int64_t dim) {
  return ask(input, dim, {Query::Kind::mode});
}

Tensor row_order(const Tensor& matrix) {
  Tensor results = allocate({matrix.size(0)}, DType::int64);
  const std::span order(results.data<Int>(), static_cast<std::size_t>(results.numel()));
  std::iota(order.begin(), order.end(), 0);
  const Tensor values = packed(matrix, comparison_dtype(matrix.dtype()));
  const Int width = matrix.size(1);
  switch_dtype<kCompared>("unique", values.dtype(), [&]<class T>(T) {
    const T* rows = values.data<T>();
    std::sort(order.begin(), order.end(), [&](Int a, Int b) {
      for (Int j = 0; j < width; ++j) {
        const auto left = key_of(rows[a * width + j]);
        const auto right = key_of(rows[b * width + j]);
        if (left != right) {
          return left < right;
        }
      }
      return a < b;
    });
  });
  return results;
}

Tensor insertion_points(const Tensor& sorted, const Tensor& values, DType dtype, bool right) {
  Tensor results = allocate(values.shape(), DType::int64);
  const DType work = comparison_dtype(dtype);
  const Tensor rows = packed(converted(sorted, dtype), work);
  const Tensor wanted = packed(converted(values, dtype), work);
  const Int length = sorted.size(-1);
  const Int per_row = sorted.dim() == 1 ? values.numel() : values.size(-1);
  switch_dtype<kCompared>("searchsorted", work, [&]<class T>(T) {
    parallel_for(values.numel(), grain_for(16), [&](Int begin, Int end) {
      Int* points = results.data<Int>();
      const T* numbers = wanted.data<T>();
      for (Int i = begin; i < end;) {
        const T* row = rows.data<T>() + i / per_row * length;
        for (const Int stop = std::min(end, (i / per_row + 1) * per_row); i < stop; ++i) {
          points[i] = element::insertion_point(row, length, numbers[i], right);
        }
      }
    });
  });
  return results;
}

void tally(const Tensor& counts, const Tensor& values, double low, double high) {
  switch_dtype<kFloats>("histc", values.dtype(), [&]<class T>(T) {
    Int* bins = counts.data<Int>();
    const Int count = counts.numel();
    for (const T value : std::span(values.data<T>(), static_cast<std::size_t>(values.numel()))) {
      const Int bin = element::bin_of(value, static_cast<T>(low), static_cast<T>(high), count);
      if (bin >= 0) {
        ++bins[bin];
      }
    }
  });
}

}  // namespace hr::cpu
