#include "tensor_engine/cpu/distributions/draws.h"

#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/elements/samplers.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

}  // namespace

void replace_by_log_gamma(const Tensor& concentrations, Key key) {
  auto* numbers = concentrations.data<double>();
  parallel_for(concentrations.numel(), grain_for(64), [&](Int begin, Int end) {
    for (Int i = begin; i < end; ++i) {
      Rng rng(key.fold(static_cast<std::uint64_t>(i)));
      numbers[i] = element::log_gamma_draw(numbers[i], rng);
    }
  });
}

void fill_multinomial(const Tensor& counts, const Tensor& totals, Int trials, Key key) {
  if (counts.numel() == 0) {
    return;
  }
  const Int size = counts.size(-1);
  parallel_for(counts.numel() / size, grain_for(512), [&](Int begin, Int end) {
    for (Int row = begin; row < end; ++row) {
      Rng rng(key.fold(static_cast<std::uint64_t>(row)));
      element::spread_trials(counts.data<double>() + row * size,
                             totals.data<double>() + row * size % totals.numel(), size, trials,
                             rng);
    }
  });
}

}  // namespace hr::cpu
