/// Python's `t[...]` for reading and writing, with PyTorch's rules.
///
///   t.index({0, Slice(1, None, 2), Ellipsis, mask})      // t[0, 1::2, ..., mask]
///   t.index_put_({Slice(), None, rows}, 0.5)             // t[:, None, rows] = 0.5
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "tensor_engine/core/arguments.h"

namespace hr {

/// A new dimension of size one, or a bound that a slice leaves open.
inline constexpr std::nullopt_t None = std::nullopt;

/// As many whole dimensions as the other indices leave.
struct EllipsisType {};
inline constexpr EllipsisType Ellipsis;

/// `start:stop:step`.
struct Slice {
  explicit Slice(std::optional<std::int64_t> first = None, std::optional<std::int64_t> end = None,
                 std::optional<std::int64_t> every = None)
      : start(first.value_or(0)),
        stop(end.value_or(std::numeric_limits<std::int64_t>::max())),
        step(every.value_or(1)) {}

  std::int64_t start;
  std::int64_t stop;
  std::int64_t step;
};

/// One item between the brackets. A tensor holds integers, or is a mask.
class Index {
 public:
  enum class Kind : std::uint8_t { none, ellipsis, integer, boolean, slice, tensor };

  Index() = default;
  Index(std::nullopt_t /*none*/) {}
  Index(EllipsisType /*ellipsis*/) : kind_(Kind::ellipsis) {}
  template <std::integral T>
  Index(T value)
      : kind_(std::same_as<T, bool> ? Kind::boolean : Kind::integer),
        slice_(static_cast<std::int64_t>(value)) {}
  Index(const Slice& slice) : kind_(Kind::slice), slice_(slice) {}
  Index(Tensor tensor) : kind_(Kind::tensor), tensor_(std::move(tensor)) {}

  Kind kind() const { return kind_; }
  std::int64_t integer() const { return slice_.start; }
  bool boolean() const { return slice_.start != 0; }
  const Slice& slice() const { return slice_; }
  const Tensor& tensor() const { return tensor_; }

 private:
  Kind kind_ = Kind::none;
  Slice slice_;
  Tensor tensor_;
};

/// `tensor[indices]`: a view, unless there is a bool among them, or a tensor other than an integer
/// of no dimensions. Throws std::out_of_range for an index that does not fit.
Tensor get_item(const Tensor& tensor, std::span<const Index> indices);

/// `tensor[indices] = value`. Nothing is written if it throws.
void set_item(const Tensor& tensor, std::span<const Index> indices, const Operand& value);

}  // namespace hr
