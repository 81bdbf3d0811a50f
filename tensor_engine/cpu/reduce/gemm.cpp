#include "tensor_engine/cpu/reduce/gemm.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/reduce/gemm_provider.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/elements/types.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// Up to this many multiplications, a plain loop is done before the library has started.
constexpr double kTiny = 512;

/// As many multiplications as are worth another thread.
constexpr double kTaskWork = 1 << 19;

/// A matrix of this many elements stays in a core's own cache.
constexpr Int kCached = 1 << 16;

struct Sizes {
  Int batch;
  Int m;
  Int n;
  Int k;

  double work() const {
    return static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
  }
};

struct Matrices {
  explicit Matrices(const Tensor& tensor)
      : data(tensor.raw_data()),
        batch_stride(tensor.dim() == 3 ? tensor.strides()[0] : 0),
        row_stride(tensor.strides()[tensor.shape().size() - 2]),
        column_stride(tensor.strides()[tensor.shape().size() - 1]) {}

  /// Whether the library takes these strides. Those of a dimension of size 1 are made to fit.
  bool fit(Int rows, Int columns) {
    if ((columns == 1 || column_stride == 1) && (rows == 1 || row_stride >= columns)) {
      column_stride = 1;
      row_stride = rows == 1 ? columns : row_stride;
      return true;
    }
    if ((rows == 1 || row_stride == 1) && (columns == 1 || column_stride >= rows)) {
      row_stride = 1;
      column_stride = columns == 1 ? rows : column_stride;
      return true;
    }
    return false;
  }

  template <class T>
  GemmMatrix from(Int batch, Int row, Int column) const {
    return {reinterpret_cast<T*>(data) + batch * batch_stride + row * row_stride +
                column * column_stride,
            row_stride, column_stride};
  }

  std::byte* data;
  Int batch_stride;
  Int row_stride;
  Int column_stride;
};

template <class T>
void multiply_plainly(const GemmCall& call) {
  constexpr Int kWidth = 64;
  const T alpha = *static_cast<const T*>(call.alpha);
  const T beta = *static_cast<const T*>(call.beta);
  std::array<T, kWidth> sums;
  for (Int first = 0; first < call.n; first += kWidth) {
    const Int width = std::min(kWidth, call.n - first);
    for (Int i = 0; i < call.m; ++i) {
      std::fill_n(sums.begin(), width, T{});
      for (Int p = 0; p < call.k; ++p) {
        const T left =
            static_cast<const T*>(call.a.data)[i * call.a.row_stride + p * call.a.column_stride];
        const T* right = static_cast<const T*>(call.b.data) + p * call.b.row_stride +
                         first * call.b.column_stride;
        for (Int j = 0; j < width; ++j) {
          sums[j] += left * right[j * call.b.column_stride];
        }
      }
      T* row = static_cast<T*>(call.c.data) + i * call.c.row_stride + first;
      for (Int j = 0; j < width; ++j) {
        const T product = alpha == T{1} ? sums[j] : alpha * sums[j];
        row[j] = beta == T{} ? product : product + beta * row[j];
      }
    }
  }
}

struct Tile {
  Int rows;
  Int columns;
};

/// Cuts each product into the squarest tiles that give about `tasks` tasks in all.
Tile tile_for(const Sizes& sizes, Int tasks) {
  const auto worthwhile =
      static_cast<std::uint64_t>(std::clamp(sizes.work() / kTaskWork, 1.0, 1e6));
  const Int even = sizes.batch >= 4 * tasks ? 1 : tasks / std::gcd(tasks, sizes.batch);
  const Int count = std::min(even, static_cast<Int>(std::bit_floor(worthwhile)));
  Tile best{sizes.m, sizes.n};
  for (Int down = 1; down <= count && count > 1; ++down) {
    if (count % down == 0) {
      // The library's kernels make 6 by 16 results at a time.
      const Tile tile{std::min(sizes.m, pieces_of(sizes.m, down * 6) * 6),
                      std::min(sizes.n, pieces_of(sizes.n, count / down * 16) * 16)};
      best = tile.rows + tile.columns <= best.rows + best.columns ? tile : best;
    }
  }
  return best;
}

/// Packing a factor pays unless it is used only a few times, or lies in the cache as it is needed.
bool gains_from_packing(const Sizes& sizes, const Matrices& right) {
  return sizes.m > 16 && sizes.n > 16 && (right.column_stride != 1 || sizes.n * sizes.k > kCached);
}

/// A product with a vector that runs along the results needs long runs to read memory at speed.
Int unpacked_tasks(const Sizes& sizes, const Matrices& left, const Matrices& right) {
  constexpr Int kMost = 32;
  const bool runs_along = (sizes.m == 1 && sizes.n > 1 && right.column_stride == 1) ||
                          (sizes.n == 1 && sizes.m > 1 && left.row_stride == 1);
  return runs_along ? std::clamp<Int>(sizes.m * sizes.n / 1024, 1, kMost) : kMost;
}

template <class T>
void multiply(const Tensor& c, Tensor a, Tensor b, const Sizes& sizes, T alpha, T beta) {
  void (*kernel)(const GemmCall&) = multiply_plainly<T>;
  Matrices left(a);
  Matrices right(b);
  T* results = reinterpret_cast<T*>(c.raw_data());
  bool packs = false;
  if (!std::is_integral_v<T> && sizes.work() > kTiny) {
    kernel =
        gemm_provider().multiply[static_cast<int>(c.dtype()) - static_cast<int>(DType::float32)];
    const auto copy = [](Tensor& factor, Matrices& matrices, Int rows, Int columns) {
      factor = packed(factor, factor.dtype());
      matrices = Matrices(factor);
      matrices.fit(rows, columns);
    };
    if (!left.fit(sizes.m, sizes.k)) {
      copy(a, left, sizes.m, sizes.k);
    }
    // The library is fastest when a small right factor lies row by row.
    const bool is_small = sizes.n * sizes.k <= kCached && sizes.m >= std::max<Int>(sizes.k, 64);
    if (!right.fit(sizes.k, sizes.n) || (is_small && right.column_stride != 1)) {
      copy(b, right, sizes.k, sizes.n);
    }
    packs = gains_from_packing(sizes, right);
  }
  // Every tile packs for itself, so there should be few. They may follow the threads where an
  // element is rounded alike in any tile: packed, real, and not scaled.
  const bool alike = !element::kIsComplex<T> && alpha == T{1} && (beta == T{} || beta == T{1});
  const Tile tile = tile_for(sizes, !packs  ? unpacked_tasks(sizes, left, right)
                                    : alike ? get_num_threads()
                                            : 8);
  const Int down = pieces_of(sizes.m, tile.rows);
  const Int across = pieces_of(sizes.n, tile.columns);
  const double tile_work = sizes.work() / static_cast<double>(down * across) + 8 * kTiny;
  const auto grain = static_cast<Int>(std::max(kTaskWork / tile_work, 1.0));
  parallel_for(sizes.batch * down * across, grain, [&](Int begin, Int end) {
    for (Int task = begin; task < end; ++task) {
      const Int batch = task / (down * across);
      const Int row = task / across % down * tile.rows;
      const Int column = task % across * tile.columns;
      const GemmMatrix target{results + (batch * sizes.m + row) * sizes.n + column, sizes.n, 1};
      kernel({std::min(tile.rows, sizes.m - row), std::min(tile.columns, sizes.n - column), sizes.k,
              &alpha, &beta, left.from<T>(batch, row, 0), right.from<T>(batch, 0, column), target,
              packs});
    }
  });
}

}  // namespace

void gemm(const Tensor& c, const Tensor& a, const Tensor& b, const Scalar& alpha,
          const Scalar& beta) {
  if (c.numel() == 0) {
    return;
  }
  // As in BLAS, an alpha of 0 leaves the factors unread.
  const Sizes sizes{c.dim() == 3 ? c.size(0) : 1, c.size(-2), c.size(-1),
                    alpha.to_bool() ? a.size(-1) : 0};
  switch_dtype<set_of(DType::int64) | kFloats | kComplexes>("mm", c.dtype(), [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      // Integers wrap around, which only unsigned ones may do.
      multiply(c, a, b, sizes, static_cast<std::uint64_t>(alpha.to_int()),
               static_cast<std::uint64_t>(beta.to_int()));
    } else {
      multiply(c, a, b, sizes, element::cast<T>(alpha.to_complex()),
               element::cast<T>(beta.to_complex()));
    }
  });
}

}  // namespace hr::cpu
