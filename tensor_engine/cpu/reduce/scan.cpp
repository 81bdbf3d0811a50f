#include "tensor_engine/cpu/reduce/scan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <functional>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/simd.h"
#include "tensor_engine/elements/joins.h"
#include "tensor_engine/elements/types.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// Integers wrap around, which only unsigned ones may do.
template <class T>
using Running =
    std::conditional_t<element::kIsComplex<T>, std::complex<double>,
                       std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>>;

/// Several rows at once, so that each hides the latency of the others' steps.
template <class T, class Join, Int kRows>
void scan_rows(T* results, const T* input, Int length) {
  std::array<Running<T>, kRows> running;
  for (Int j = 0; j < kRows; ++j) {
    running[j] = static_cast<Running<T>>(results[j * length] = input[j * length]);
  }
  for (Int i = 1; i < length; ++i) {
    for (Int j = 0; j < kRows; ++j) {
      running[j] = Join()(running[j], static_cast<Running<T>>(input[j * length + i]));
      results[j * length + i] = static_cast<T>(running[j]);
    }
  }
}

constexpr Int kColumns = 512;

template <class T, class Join>
void scan_columns(T* results, const T* input, Int length, Int width, Int pitch) {
  std::array<Running<T>, kColumns> running;
  for (Int j = 0; j < width; ++j) {
    running[j] = static_cast<Running<T>>(results[j] = input[j]);
  }
  for (Int i = 1; i < length; ++i) {
    HR_INDEPENDENT
    for (Int j = 0; j < width; ++j) {
      running[j] = Join()(running[j], static_cast<Running<T>>(input[i * pitch + j]));
      results[i * pitch + j] = static_cast<T>(running[j]);
    }
  }
}

template <class T, class Join>
void scan_lines(T* results, const T* input, const Lines& lines) {
  const Int length = lines.length;
  if (lines.inner == 1) {
    parallel_for(lines.outer, grain_for(length), [&](Int row, Int end) {
      for (; row + 2 <= end; row += 2) {
        scan_rows<T, Join, 2>(results + row * length, input + row * length, length);
      }
      if (row < end) {
        scan_rows<T, Join, 1>(results + row * length, input + row * length, length);
      }
    });
    return;
  }
  const Int chunk = std::min(kColumns, lines.inner);
  const Int chunks = pieces_of(lines.inner, chunk);
  parallel_for(lines.outer * chunks, grain_for(length * chunk), [&](Int begin, Int end) {
    for (Int task = begin; task < end; ++task) {
      const Int first = task % chunks * chunk;
      const Int start = task / chunks * length * lines.inner + first;
      scan_columns<T, Join>(results + start, input + start, length,
                            std::min(chunk, lines.inner - first), lines.inner);
    }
  });
}

template <class T>
void extreme_line(T* values, Int* indices, const T* input, const Lines& lines, bool largest) {
  T best = *input;
  Int where = 0;
  for (Int i = 0; i < lines.length; ++i) {
    const T value = input[i * lines.inner];
    if (std::isnan(value) || (largest ? value >= best : value <= best)) {
      best = value;
      where = i;
    }
    values[i * lines.inner] = best;
    indices[i * lines.inner] = where;
  }
}

}  // namespace

Tensor scan(Scan kind, const Tensor& input, std::int64_t dim) {
  Tensor results = allocate(input.shape(), input.dtype());
  if (input.numel() == 0) {
    return results;
  }
  const Lines lines(input.shape(), dim);
  switch_dtype<set_of(DType::int64) | kFloats | kComplexes>(
      "a scan", input.dtype(), [&]<class T>(T) {
        if (kind == Scan::sum) {
          scan_lines<T, std::plus<>>(results.data<T>(), input.data<T>(), lines);
        } else if (kind == Scan::product) {
          scan_lines<T, std::multiplies<>>(results.data<T>(), input.data<T>(), lines);
        } else if constexpr (!std::is_integral_v<T>) {
          scan_lines<T, element::joins::LogOfSum<Running<T>>>(results.data<T>(), input.data<T>(),
                                                              lines);
        }
      });
  return results;
}

std::tuple<Tensor, Tensor> scan_extreme(const Tensor& input, std::int64_t dim, bool largest) {
  const Tensor values = allocate(input.shape(), input.dtype());
  const Tensor indices = allocate(input.shape(), DType::int64);
  const Lines lines(input.shape(), dim);
  const Int count = input.numel() == 0 ? 0 : lines.count();
  switch_dtype<kCompared>("a scan", input.dtype(), [&]<class T>(T) {
    parallel_for(count, grain_for(lines.length), [&](Int begin, Int end) {
      for (Int line = begin; line < end; ++line) {
        const Int at = lines.start(line);
        extreme_line(values.data<T>() + at, indices.data<Int>() + at, input.data<T>() + at, lines,
                     largest);
      }
    });
  });
  return {values, indices};
}

}  // namespace hr::cpu
