#include "tensor_engine/distributed/compression.h"

#include <algorithm>

#include "tensor_engine/api/linalg_operators.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/distributed/parts.h"

namespace hr::distributed {
namespace {

/// One gradient of a bucket. With a rank of 0 it is sent whole, among the left factors.
struct Matrix {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t rank = 0;

  /// Where it starts in the bucket, and in the blocks of the two factors.
  std::int64_t at = 0;
  std::int64_t left_at = 0;
  std::int64_t right_at = 0;

  Tensor in(const Tensor& buffer) const { return part_of(buffer, at, {rows, columns}); }
  Tensor left(const Tensor& block) const {
    return part_of(block, left_at, {rows, rank == 0 ? columns : rank});
  }
  Tensor right(const Tensor& block) const { return part_of(block, right_at, {columns, rank}); }
};

/// The last entry is no matrix, and holds the sizes of the blocks.
std::vector<Matrix> plan(const GradBucket& bucket, const PowerSgdOptions& options) {
  std::vector<Matrix> matrices(1);
  for (const Tensor& parameter : bucket.parameters) {
    Matrix& matrix = matrices.back();
    const std::int64_t count = parameter.numel();
    matrix.rows = parameter.dim() == 0 || count == 0 ? 1 : parameter.size(0);
    matrix.columns = count / matrix.rows;
    const std::int64_t rank =
        std::min({options.matrix_approximation_rank, matrix.rows, matrix.columns});
    const auto sent = static_cast<double>((matrix.rows + matrix.columns) * rank);
    matrix.rank = sent * options.min_compression_rate < static_cast<double>(count) ? rank : 0;
    matrices.push_back({
        .at = matrix.at + count,
        .left_at = matrix.left_at + (matrix.rank == 0 ? count : matrix.rows * matrix.rank),
        .right_at = matrix.right_at + matrix.columns * matrix.rank,
    });
  }
  return matrices;
}

/// Gives `factor` orthonormal columns that span its own.
void orthonormalise(const Tensor& factor) {
  const DType precise = factor.dtype() == DType::float64 ? DType::float64 : DType::float32;
  copy_(factor, std::get<0>(linalg::qr(to(factor, precise))));
}

/// A pass that overflowed, as under a gradient scaler, must not spoil all that follow.
void forget_overflow(const Tensor& tensor) {
  nan_to_num_out(tensor, tensor, 0.0, 0.0, 0.0);
}

}  // namespace

Future<Tensor> average_as(const ProcessGroup& group, const Tensor& buffer, DType dtype) {
  const NoGradGuard unrecorded;
  // Dividing first keeps the sum in range.
  div_(buffer, group.size());
  const Tensor sent = is_complex(buffer.dtype()) ? buffer : to(buffer, dtype);
  return group.all_reduce(sent).then([buffer, sent](const Future<Done>& done) {
    done.value();
    return sent.dtype() == buffer.dtype() ? buffer : copy_(buffer, sent);
  });
}

PowerSgd::PowerSgd(ProcessGroup group, const PowerSgdOptions& options)
    : group_(std::move(group)), options_(options), generator_(options.random_seed) {
  if (options.matrix_approximation_rank < 1) {
    throw std::invalid_argument("matrix_approximation_rank must be at least 1");
  }
  if ((options.use_error_feedback || options.warm_start) && options.start_iteration < 2) {
    throw std::invalid_argument(
        "start_powerSGD_iter must be at least 2 with use_error_feedback or warm_start, since the "
        "buckets change after the first pass");
  }
}

Future<Tensor> PowerSgd::operator()(const GradBucket& bucket) {
  const NoGradGuard unrecorded;
  const Tensor& buffer = bucket.buffer;
  const bool is_early = iteration_ < options_.start_iteration;
  iteration_ += bucket.is_last ? 1 : 0;
  if (is_early || is_complex(buffer.dtype())) {
    return average_as(group_, buffer, buffer.dtype());
  }
  std::vector<Matrix> matrices = plan(bucket, options_);
  const Matrix ends = matrices.back();
  matrices.pop_back();

  Memory& memory = memories_[bucket.index];
  if (!options_.warm_start || !memory.right.defined() || memory.right.numel() != ends.right_at) {
    memory.right = to(randn({ends.right_at}, generator_), buffer);
  }
  if (options_.use_error_feedback) {
    memory.lost = memory.lost.defined() ? add_(memory.lost, buffer) : clone(buffer);
  }
  const Tensor wanted = options_.use_error_feedback ? memory.lost : buffer;
  const Tensor rights = memory.right;
  const Tensor lefts = allocate({ends.left_at}, buffer.dtype(), buffer.device());
  for (const Matrix& matrix : matrices) {
    if (matrix.rank == 0) {
      copy_(matrix.left(lefts), matrix.in(buffer));
    } else {
      orthonormalise(matrix.right(rights));
      mm_out(matrix.left(lefts), matrix.in(wanted), matrix.right(rights));
    }
  }
  // From a callback, the second call could overtake the next bucket's on some ranks only.
  average_as(group_, lefts, lefts.dtype()).wait();
  for (const Matrix& matrix : matrices) {
    if (matrix.rank > 0) {
      orthonormalise(matrix.left(lefts));
      mm_out(matrix.right(rights), t(matrix.in(wanted)), matrix.left(lefts));
    }
  }
  return average_as(group_, rights, rights.dtype())
      .then([matrices, buffer, lefts, lost = memory.lost](const Future<Tensor>& done) {
        const Tensor& rights = done.value();
        for (const Matrix& matrix : matrices) {
          if (matrix.rank == 0) {
            copy_(matrix.in(buffer), matrix.left(lefts));
          } else {
            mm_out(matrix.in(buffer), matrix.left(lefts), t(matrix.right(rights)));
          }
        }
        if (lost.defined()) {
          forget_overflow(sub_(lost, buffer));
        }
        forget_overflow(rights);
        return buffer;
      });
}

}  // namespace hr::distributed
