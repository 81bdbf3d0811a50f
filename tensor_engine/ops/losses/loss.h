/// What the losses share: their reduction, their dtype and the checks of their targets.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "tensor_engine/ops/kit.h"

namespace hr::ops {

enum class Reduction : std::uint8_t { none, mean, sum };

/// Throws std::invalid_argument unless `text` is the name of one.
Reduction reduction_named(std::string_view name, const std::string& text);

/// One call of a loss, whose result has the common dtype of `operands`, or the default one if they
/// are integers. 16-bit floats are computed in float32.
class LossCall {
 public:
  LossCall(std::string_view name, const std::string& reduction,
           std::initializer_list<const Tensor*> operands);

  Reduction reduction() const { return reduction_; }

  /// In the dtype of the arithmetic. An undefined tensor stays so, and a complex one is refused.
  Tensor widened(const Tensor& tensor) const;
  Tensor narrowed(const Tensor& tensor) const;

  /// The result for these losses, each times its `weight` if there is one.
  Tensor reduced(const Tensor& losses, const Tensor& weight = {}) const;

  /// Throws std::invalid_argument unless the tensor that is called `title` has the input's shape.
  void check_same_shape(std::string_view title, const Tensor& tensor, const Tensor& input) const;

  /// Throws Error unless it is undefined or broadcasts to that.
  void check_broadcasts(std::string_view title, const Tensor& tensor, const Tensor& input) const;

  /// Throws Error unless `weight` is undefined or a constant with a number for each class.
  void check_class_weight(const Tensor& weight, std::int64_t classes) const;

 private:
  std::string_view name_;
  Reduction reduction_;
  DType dtype_;
};

/// Throws Error, with a value at fault, unless all are from `low` to `high`.
void check_within(std::string_view name, std::string_view title, const Tensor& tensor,
                  std::int64_t low, std::int64_t high);

}  // namespace hr::ops
