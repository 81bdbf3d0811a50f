#include "tensor_engine/cpu/linalg/lapack.h"

#include <fmt/core.h>

#include <atomic>
#include <functional>
#include <limits>
#include <numeric>

#include "base/plugin.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/linalg/error.h"
#include "tensor_engine/cpu/linalg/lapack_abi.h"
#include "tensor_engine/cpu/reduce/lines.h"

namespace hr::cpu {
namespace {

/// Blocked routines want this many elements of workspace for each column, at most.
constexpr double kBlock = 64;

std::atomic<const LapackProvider*> provider = nullptr;

const LapackRoutines& routines_for(DType dtype) {
  if (provider == nullptr) {
    provider = reinterpret_cast<decltype(&headrace_lapack_provider_1)>(
        plugin_entry("lapack", "headrace_lapack_provider_1", "matrix factorisations"))();
  }
  return provider.load()->routines[static_cast<int>(dtype) - static_cast<int>(DType::float32)];
}

Dims flipped(Dims dims) {
  std::swap(dims.end()[-1], dims.end()[-2]);
  return dims;
}

std::int64_t shorter_side(const Tensor& a) {
  return std::min(a.size(-2), a.size(-1));
}

Tensor column_major_copy(const Tensor& a, const Dims& batch) {
  Tensor result = new_matrices(batch_of(batch, {a.size(-2), a.size(-1)}, 0), a.dtype());
  copy(result, a);
  return result;
}

Tensor column_major_copy(const Tensor& a) {
  return column_major_copy(a, batch_of(a.shape()));
}

/// Ones on the diagonal, which is all that the factors of an empty matrix need.
void fill_with_identity(const Tensor& a) {
  fill(a, 0);
  fill(view_of(a, batch_of(a.shape(), {shorter_side(a)}),
               batch_of(a.strides(), {a.stride(-2) + a.stride(-1)}), a.storage_offset()),
       1);
}

/// Entry `index` of `batch`, to which all but the last `kept` dimensions of `tensor` broadcast.
std::byte* entry(const Tensor& tensor, std::size_t kept, const Dims& batch, std::int64_t index) {
  std::int64_t offset = 0;
  std::size_t outer = batch.size();
  for (std::size_t dim = tensor.shape().size() - kept; dim-- > 0; index /= batch[outer]) {
    --outer;
    offset += tensor.shape()[dim] == 1 ? 0 : index % batch[outer] * tensor.strides()[dim];
  }
  return tensor.raw_data() + offset * static_cast<std::int64_t>(item_size(tensor.dtype()));
}

/// One entry of a batch. An empty tensor has null data.
struct Entry {
  LapackMatrix matrix(const Tensor& a) const {
    return {a.numel() == 0 ? nullptr : entry(a, 2, batch, index),
            std::max(static_cast<int>(a.size(-2)), 1), static_cast<int>(a.size(-1))};
  }
  void* vector(const Tensor& a) const { return entry(a, 1, batch, index); }
  int* integers(const Tensor& a) const { return static_cast<int*>(vector(a)); }

  const LapackRoutines& lapack;
  const Dims& batch;
  std::int64_t index;
};

/// Runs `body` for each matrix of `a`, unless they are empty, and returns their `info`.
Tensor for_each_matrix(const Tensor& a, const std::function<int(const Entry&)>& body) {
  const Dims batch = batch_of(a.shape());
  Tensor info = allocate(batch, DType::int32);
  if (a.numel() == 0) {
    fill(info, 0);
    return info;
  }
  const LapackRoutines& lapack = routines_for(a.dtype());
  auto* statuses = info.data<std::int32_t>();
  const std::int64_t cost = a.size(-2) * a.size(-1) * shorter_side(a) + 500;
  parallel_for(info.numel(), grain_for(cost), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      statuses[i] = body({lapack, batch, i});
    }
  });
  return info;
}

Tensor right_hand_sides(const Tensor& a, const Tensor& b) {
  return column_major_copy(b, broadcast_shapes(batch_of(a.shape()), batch_of(b.shape())));
}

/// Whether each square matrix lies without gaps, with neighbours along `dim` next to each other.
bool runs_along(const Tensor& a, std::int64_t dim) {
  return a.stride(dim) == 1 && a.stride(-3 - dim) == a.size(-1);
}

}  // namespace

Dims batch_of(const Dims& shape, const Dims& more, std::size_t dropped) {
  Dims batch(std::span(shape.begin(), shape.size() - dropped));
  for (const std::int64_t size : more) {
    batch.push_back(size);
  }
  return batch;
}

Tensor new_matrices(const Dims& shape, DType dtype) {
  const Tensor rows = allocate(flipped(shape), dtype);
  return detached(view_of(rows, shape, flipped(rows.strides()), rows.storage_offset()));
}

void check_lapack_size(std::string_view name, const Dims& shape, double workspace) {
  const std::int64_t rows = shape.end()[-2];
  const std::int64_t columns = shape.end()[-1];
  if (std::max(static_cast<double>(rows) * columns, workspace) > std::numeric_limits<int>::max()) {
    throw Error(fmt::format("{}: a matrix of {} by {} is too large for LAPACK's 32-bit integers",
                            name, rows, columns));
  }
}

Failure first_failure(const Tensor& info) {
  const auto* begin = info.data<std::int32_t>();
  const auto* end = begin + info.numel();
  const auto* found = std::find_if(begin, end, [](int status) { return status != 0; });
  if (found == end) {
    return {};
  }
  Dims place = info.shape();
  std::int64_t rest = found - begin;
  for (std::size_t dim = place.size(); dim-- > 0; rest /= info.shape()[dim]) {
    place[dim] = rest % info.shape()[dim];
  }
  return {place.empty()       ? "the matrix"
          : place.size() == 1 ? fmt::format("batch entry {}", place[0])
                              : "batch entry " + to_string(place),
          *found};
}

void require_success(std::string_view name, const Tensor& info) {
  const auto [matrix, status] = first_failure(info);
  if (status == kNotFinite) {
    throw linalg::LinAlgError(fmt::format("{}: {} holds NaN or infinity", name, matrix));
  }
  if (status != 0) {
    throw linalg::LinAlgError(fmt::format(
        "{}: the algorithm did not converge for {} (LAPACK's info is {})", name, matrix, status));
  }
}

TensorPair cholesky(const Tensor& a) {
  const Tensor factor = column_major_copy(a);
  return {factor, for_each_matrix(factor, [&](const Entry& at) {
            return at.lapack.cholesky(at.matrix(factor));
          })};
}

TensorTriple lu(const Tensor& a) {
  const Tensor factors = column_major_copy(a);
  const Tensor pivots = allocate(batch_of(a.shape(), {shorter_side(a)}), DType::int32);
  const Tensor info = for_each_matrix(factors, [&](const Entry& at) {
    return at.lapack.lu(at.matrix(factors), at.integers(pivots));
  });
  return {factors, pivots, info};
}

Tensor pivoted_rows(std::string_view name, const Tensor& pivots, std::int64_t rows) {
  const Tensor given = packed(pivots, DType::int32);
  Tensor order = allocate(batch_of(pivots.shape(), {rows}, 1), DType::int64);
  const auto* pivot = given.data<std::int32_t>();
  auto* const first = order.data<std::int64_t>();
  for (auto* row = first; row != first + order.numel(); row += rows) {
    std::iota(row, row + rows, 0);
    for (std::int64_t i = 0; i < given.size(-1); ++i, ++pivot) {
      if (*pivot < 1 || *pivot > rows) {
        throw Error(fmt::format("{}: pivots must be from 1 to {}, not {}", name, rows, *pivot));
      }
      std::swap(row[i], row[*pivot - 1]);
    }
  }
  return order;
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, bool upper, bool unit_diagonal) {
  // Read by columns, a matrix in rows is its transpose.
  const bool in_rows = runs_along(a, -1);
  const Tensor matrices = in_rows || runs_along(a, -2) ? a : column_major_copy(a);
  const Triangle triangle{upper != in_rows, unit_diagonal,
                          in_rows ? Triangle::Use::transposed : Triangle::Use::plain};
  Tensor x = right_hand_sides(a, b);
  for_each_matrix(x, [&](const Entry& at) {
    at.lapack.solve_triangular(at.matrix(matrices), triangle, at.matrix(x));
    return 0;
  });
  return x;
}

Tensor solve_lu(const Tensor& lu, const Tensor& pivots, const Tensor& b, bool adjoint) {
  const Tensor factors = runs_along(lu, -2) ? lu : column_major_copy(lu);
  Tensor x = right_hand_sides(lu, b);
  for_each_matrix(x, [&](const Entry& at) {
    at.lapack.solve_lu(at.matrix(factors), at.integers(pivots), adjoint, at.matrix(x));
    return 0;
  });
  return x;
}

TensorPair reflect(std::string_view name, const Tensor& a) {
  check_lapack_size(name, a.shape(), a.numel() == 0 ? 0 : kBlock * a.size(-1));
  const Tensor reflectors = column_major_copy(a);
  const Tensor tau = allocate(batch_of(a.shape(), {shorter_side(a)}), a.dtype());
  require_success(name, for_each_matrix(reflectors, [&](const Entry& at) {
                    return at.lapack.reflect(at.matrix(reflectors), at.vector(tau));
                  }));
  return {reflectors, tau};
}

Tensor multiply_reflectors(const Tensor& reflectors, const Tensor& tau, std::int64_t columns) {
  const Dims shape = batch_of(reflectors.shape(), {reflectors.size(-2), columns});
  const std::int64_t count = tau.size(-1);
  Tensor q = new_matrices(shape, tau.dtype());
  copy(q.narrow(-1, 0, count), reflectors.narrow(-1, 0, count));
  require_success("linalg.qr", for_each_matrix(q, [&](const Entry& at) {
                    return at.lapack.multiply_reflectors(at.matrix(q), static_cast<int>(count),
                                                         at.vector(tau));
                  }));
  return q;
}

TensorPair eigh(std::string_view name, const Tensor& a, bool upper, bool vectors) {
  const std::int64_t n = a.size(-1);
  check_lapack_size(name, a.shape(), vectors ? (2.0 * n + kBlock) * n : 0);
  const Tensor work = column_major_copy(a);
  const Tensor values = allocate(batch_of(a.shape(), {n}), real_dtype(a.dtype()));
  require_success(name, for_each_matrix(work, [&](const Entry& at) {
                    return at.lapack.eigh(at.matrix(work), upper, vectors, at.vector(values));
                  }));
  return {values, vectors ? work : allocate({0}, a.dtype())};
}

TensorPair eig(std::string_view name, const Tensor& a, bool vectors) {
  const DType dtype = is_complex(a.dtype()) ? a.dtype() : complex_dtype(a.dtype());
  const Tensor work = column_major_copy(a);
  const Tensor values = allocate(batch_of(a.shape(), {a.size(-1)}), dtype);
  const Tensor basis = new_matrices(vectors ? a.shape() : Dims{0, 0}, dtype);
  require_success(name, for_each_matrix(work, [&](const Entry& at) {
                    return at.lapack.eig(at.matrix(work), at.vector(values), at.matrix(basis).data);
                  }));
  return {values, basis};
}

TensorTriple svd(std::string_view name, const Tensor& a, bool vectors, bool full) {
  const std::int64_t m = a.size(-2);
  const std::int64_t n = a.size(-1);
  const std::int64_t k = shorter_side(a);
  const double longer = std::max(m, n);
  if (vectors) {
    check_lapack_size(name, a.shape(),
                      std::max((2 * longer + 3.0 * k + kBlock) * k, full ? longer * longer : 0));
  }
  const auto factor = [&](const Dims& sides) {
    return new_matrices(vectors ? batch_of(a.shape(), sides) : Dims{0, 0}, a.dtype());
  };
  const Tensor work = column_major_copy(a);
  const Tensor values = allocate(batch_of(a.shape(), {k}), real_dtype(a.dtype()));
  const Tensor u = factor({m, full ? m : k});
  const Tensor vh = factor({full ? n : k, n});
  if (k == 0) {
    fill_with_identity(u);
    fill_with_identity(vh);
  }
  require_success(name, for_each_matrix(work, [&](const Entry& at) {
                    return at.lapack.svd(at.matrix(work), at.vector(values), at.matrix(u),
                                         at.matrix(vh));
                  }));
  return {u, values, vh};
}

TensorTriple least_squares(std::string_view name, const Tensor& a, const Tensor& b, double rcond) {
  const std::int64_t k = shorter_side(a);
  // LAPACK wants a right-hand side even to find the rank.
  const std::int64_t columns = std::max<std::int64_t>(b.size(-1), 1);
  const Dims shape = batch_of(a.shape(), {std::max(a.size(-2), a.size(-1)), columns});
  check_lapack_size(name, shape, (3.0 * k + 2 * kBlock) * columns);
  check_lapack_size(name, a.shape(), (2.0 * k + a.size(-1) + 4 * kBlock) * k);
  const Tensor work = column_major_copy(a);
  const Tensor x = new_matrices(shape, a.dtype());
  const Tensor values = allocate(batch_of(a.shape(), {k}), real_dtype(a.dtype()));
  const Tensor rank = allocate(batch_of(a.shape()), DType::int32);
  fill(rank, 0);
  fill(x, 0);
  copy(x.narrow(-2, 0, b.size(-2)).narrow(-1, 0, b.size(-1)), b);
  require_success(name, for_each_matrix(work, [&](const Entry& at) {
                    return at.lapack.least_squares(at.matrix(work), at.matrix(x), rcond,
                                                   at.vector(values),
                                                   rank.data<std::int32_t>() + at.index);
                  }));
  return {column_major_copy(x.narrow(-2, 0, a.size(-1)).narrow(-1, 0, b.size(-1))),
          converted(rank, DType::int64), values};
}

}  // namespace hr::cpu
