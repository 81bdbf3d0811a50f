/// The loops that visit the elements of several strided operands together.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// Dimensions of size 1 are dropped, the others sorted by the strides of the first operand (the
/// next ones settle what that leaves open), and neighbours merged wherever all operands allow.
class Plan {
 public:
  static constexpr std::size_t kMaxOperands = 6;
  using Pointers = std::array<std::byte*, kMaxOperands>;

  /// In bytes, one for each operand.
  using Steps = std::array<std::int64_t, kMaxOperands>;

  struct Level {
    std::int64_t count;
    Steps steps;
  };

  /// The caller vouches that each operand broadcasts to `shape`, and outlives the plan.
  Plan(const Dims& shape, std::span<const Tensor* const> operands);
  Plan(const Dims& shape, std::initializer_list<const Tensor*> operands)
      : Plan(shape, std::span(operands)) {}

  std::int64_t count() const { return count_; }

  /// The innermost first. There are at least two, of which some may count 1.
  std::span<const Level> levels() const { return {levels_.data(), depth_}; }
  const Pointers& origins() const { return origins_; }

  /// Calls `row(pointers, steps, length)` for runs along the innermost level that together are the
  /// elements [begin, end) of the plan's order. Ranges may go to different threads.
  template <class Row>
  void for_each_row(std::int64_t begin, std::int64_t end, const Row& row) const {
    walk(begin, end, &row,
         [](const void* closure, const Pointers& pointers, const Steps& steps, std::int64_t n) {
           (*static_cast<const Row*>(closure))(pointers, steps, n);
         });
  }

  /// Moves a level to the second place, so that tiles of the first two can be visited.
  void make_second(std::size_t level);

 private:
  void walk(std::int64_t begin, std::int64_t end, const void* closure,
            void (*row)(const void*, const Pointers&, const Steps&, std::int64_t)) const;

  /// Each counts 2 or more, and their product fits 63 bits.
  std::array<Level, 64> levels_;
  std::size_t depth_ = 0;
  std::int64_t count_ = 1;
  Pointers origins_{};
};

/// Strides without gaps for a result of `shape`, in the order of the operands', as PyTorch's are.
Dims result_strides(const Dims& shape, std::span<const Tensor* const> operands);

}  // namespace hr::cpu
