/// Fetches the samples of one batch, applies the error policy, and collates.
#pragma once

#include <cstdint>
#include <string>

#include "loader/order/task.h"

namespace hr {

/// The samples of one task.
class Samples {
 public:
  virtual ~Samples() = default;
  virtual std::size_t size() const = 0;

  /// Sample `i`, made for row `row`, which differs when it fills a hole. An `i` past `size()` is
  /// the dataset's sample `i - size()`.
  virtual Value fetch(std::size_t i, std::size_t row) = 0;

  /// How many samples of the dataset may fill a hole; with 0, only the batch's own may.
  virtual std::uint64_t substitutes() const { return 0; }

  /// The number under which sample `i` is published and named.
  virtual std::int64_t item(std::size_t i) const { return static_cast<std::int64_t>(i); }
};

BatchResult assemble(Samples& samples, const BatchTask& task, const WorkPlan& work,
                     const TaskContext& context);

}  // namespace hr
