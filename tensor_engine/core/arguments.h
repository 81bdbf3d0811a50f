/// The types of operators' arguments, beside tensors and numbers.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <vector>

#include "tensor_engine/core/scalar.h"
#include "tensor_engine/core/tensor.h"

namespace hr {

enum class MemoryFormat : std::uint8_t { contiguous, preserve, channels_last, channels_last_3d };

/// How a new tensor is made: `zeros({2, 3}, {.dtype = DType::float64, .requires_grad = true})`.
struct TensorOptions {
  std::optional<DType> dtype;
  std::optional<Device> device;
  bool requires_grad = false;
};

/// `value` as a tensor of no dimensions and of its own dtype, which promotes as a number does.
Tensor number_tensor(const Scalar& value);

/// A tensor or a number.
class Operand {
 public:
  Operand() = default;
  Operand(Tensor tensor) : tensor_(std::move(tensor)) {}
  template <std::convertible_to<Scalar> T>
  Operand(const T& number) : tensor_(number_tensor(number)) {}

  const Tensor& tensor() const { return tensor_; }

 private:
  Tensor tensor_;
};

/// One integer, or a list of them.
struct Ints : Dims {
  Ints() = default;
  Ints(std::initializer_list<std::int64_t> values) : Dims(values) {}
  Ints(Dims values) : Dims(std::move(values)) {}
  Ints(const std::vector<std::int64_t>& values) : Dims(std::span(values)) {}
  template <std::integral T>
  Ints(T value) : Dims{static_cast<std::int64_t>(value)} {}
};

/// The same, or nothing: `{}` or `std::nullopt`.
struct MaybeInts : std::optional<Dims> {
  MaybeInts() = default;
  MaybeInts(std::nullopt_t /*nothing*/) {}
  MaybeInts(std::optional<Dims> values) : std::optional<Dims>(std::move(values)) {}
  MaybeInts(std::initializer_list<std::int64_t> values) : std::optional<Dims>(Dims(values)) {}
  MaybeInts(Dims values) : std::optional<Dims>(std::move(values)) {}
  template <std::integral T>
  MaybeInts(T value) : std::optional<Dims>(Ints(value)) {}
};

}  // namespace hr
