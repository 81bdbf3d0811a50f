/// The draws that both the factories and the in-place operators make.
#pragma once

#include <optional>
#include <string_view>

#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/reduce/random.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {

using MaybeGenerator = std::optional<Generator>;

inline Key key_from(const MaybeGenerator& generator) {
  return generator ? generator->next_key() : default_generator().next_key();
}

/// Has `fill` write a contiguous tensor of `work`, which is `target` or is then copied to it.
template <class Fill>
void fill_through(const Tensor& target, DType work, const Fill& fill) {
  const bool direct = target.dtype() == work && target.is_contiguous();
  const Tensor numbers = direct ? target : allocate(target.shape(), work);
  fill(numbers);
  if (!direct) {
    cpu::copy(target, numbers);
  }
}

/// The ends of the run of integers that `dtype` holds exactly.
std::pair<std::int64_t, std::int64_t> exact_integers(std::string_view name, DType dtype);

// These check their arguments and fill `target`, of any strides.

void draw_uniform(std::string_view name, const Tensor& target, double low, double high,
                  const MaybeGenerator& generator);
void draw_normal(std::string_view name, const Tensor& target, double mean, double deviation,
                 const MaybeGenerator& generator);

/// Without `end`, up to the last of `exact_integers`.
void draw_integers(std::string_view name, const Tensor& target, std::int64_t low,
                   std::optional<std::int64_t> end, const MaybeGenerator& generator);

}  // namespace hr::ops
