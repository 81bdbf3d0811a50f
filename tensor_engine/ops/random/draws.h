/// The draws that both the factories and the in-place operators make.
#pragma once

#include <optional>
#include <string_view>

#include "tensor_engine/core/thread_generator.h"
#include "tensor_engine/cpu/distributions/draws.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/reduce/random.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {

using MaybeGenerator = std::optional<Generator>;

inline Key key_from(const MaybeGenerator& generator) {
  return generator ? generator->next_key() : current_generator().next_key();
}

/// The functions of cpu/reduce/random.h and cpu/distributions/draws.h, or a GPU's.
struct Sampler {
  decltype(&cpu::fill_uniform) fill_uniform;
  decltype(&cpu::fill_open_unit) fill_open_unit;
  decltype(&cpu::fill_normal) fill_normal;
  decltype(&cpu::fill_integers) fill_integers;
  decltype(&cpu::fill_bernoulli) fill_bernoulli;
  decltype(&cpu::fill_permutation) fill_permutation;
  decltype(&cpu::replace_by_poisson) replace_by_poisson;
  decltype(&cpu::replace_by_log_gamma) replace_by_log_gamma;
  decltype(&cpu::fill_multinomial) fill_multinomial;
};

/// That of the working device.
const Sampler& sampler();

/// Has `fill` write a contiguous tensor of `work`, which is `target` or is then copied to it.
template <class Fill>
void fill_through(const Tensor& target, DType work, const Fill& fill) {
  const bool direct =
      target.dtype() == work && target.is_contiguous() && target.device() == working_device();
  const Tensor numbers = direct ? target : allocate(target.shape(), work);
  fill(numbers);
  if (!direct) {
    device::copy(target, numbers);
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
