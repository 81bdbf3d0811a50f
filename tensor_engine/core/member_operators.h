/// How the members of Tensor reach the engine, which the core may not include.
#pragma once

#include <cstdint>

#include "tensor_engine/core/arguments.h"
#include "tensor_engine/core/tensor.h"

namespace hr {

/// A member calls its operator if the tensor `is_followed`, and else does the work itself.
struct MemberOperators {
  bool (*is_followed)(const Tensor& tensor);
  Tensor (*select)(const Tensor& tensor, std::int64_t dim, std::int64_t index);
  Tensor (*narrow)(const Tensor& tensor, std::int64_t dim, std::int64_t start, std::int64_t length);
  Tensor (*slice)(const Tensor& tensor, std::int64_t dim, std::int64_t start, std::int64_t stop,
                  std::int64_t step);
  Tensor (*permute)(const Tensor& tensor, const Dims& order);
  Tensor (*view)(const Tensor& tensor, const Dims& shape);
  Tensor (*clone)(const Tensor& tensor, MemoryFormat format);
  void (*copy)(const Tensor& target, const Tensor& source);
};

/// Called once, before `main`. `operators` must live for ever.
void install(const MemberOperators& operators);

}  // namespace hr
