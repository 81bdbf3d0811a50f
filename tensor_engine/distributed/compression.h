/// Communication hooks that send fewer bytes.
#pragma once

#include <cstdint>
#include <map>

#include "tensor_engine/core/generator.h"
#include "tensor_engine/distributed/reducer.h"

namespace hr::distributed {

/// Averages `buffer` over the ranks in place. It travels as `dtype`, unless it is complex.
Future<Tensor> average_as(const ProcessGroup& group, const Tensor& buffer, DType dtype);

struct PowerSgdOptions {
  std::int64_t matrix_approximation_rank = 1;

  /// Passes before this one are not compressed.
  std::int64_t start_iteration = 1000;

  /// A gradient that would not shrink by more than this factor travels as it is.
  double min_compression_rate = 2;

  /// Adds what one pass has lost to the next one's gradient.
  bool use_error_feedback = true;

  /// Starts each pass's power iteration from the last one's factor.
  bool warm_start = true;
  std::uint64_t random_seed = 0;
};

/// Sends each matrix as two thin factors: Vogels, Karimireddy and Jaggi, "PowerSGD" (2019).
/// It serves one Reducer, and keeps a tensor as large as the gradients for error feedback.
class PowerSgd {
 public:
  /// Throws std::invalid_argument for options that make no sense.
  PowerSgd(ProcessGroup group, const PowerSgdOptions& options);

  Future<Tensor> operator()(const GradBucket& bucket);

  /// How many passes it has seen.
  std::int64_t iteration() const { return iteration_; }

 private:
  struct Memory {
    Tensor lost;
    Tensor right;
  };

  ProcessGroup group_;
  PowerSgdOptions options_;
  Generator generator_;
  std::int64_t iteration_ = 0;
  std::map<std::size_t, Memory> memories_;
};

}  // namespace hr::distributed
