#include "tensor_engine/cuda/maps/random.h"

#include <cmath>

#include "tensor_engine/cpu/dtypes.h"
#include "tensor_engine/cuda/kernels/random.h"
#include "tensor_engine/cuda/maps/each.h"

namespace hr::cuda {
namespace {

constexpr const char* kHeader = "tensor_engine/cuda/kernels/random.h";

}  // namespace

void fill_uniform(const Tensor& target, Key key, double low, double high, int digits) {
  cpu::switch_dtype<cpu::kFloats>("uniform_", target.dtype(), [&]<class T>(T) {
    generate(kHeader, target,
             gpu::UniformDraws<T>{key.bits(), static_cast<T>(low), static_cast<T>(high),
                                  std::ldexp(T{1}, -digits), digits});
  });
}

void fill_open_unit(const Tensor& target, Key key) {
  generate(kHeader, target, gpu::OpenUnitDraws{key.bits()});
}

void fill_normal(const Tensor& target, Key key, double mean, double deviation) {
  if (target.dtype() == DType::float32) {
    generate(
        kHeader, target,
        gpu::NormalFloats{key.bits(), static_cast<float>(mean), static_cast<float>(deviation)});
  } else {
    generate(kHeader, target, gpu::NormalDoubles{key.bits(), mean, deviation});
  }
}

void fill_integers(const Tensor& target, Key key, std::int64_t low, std::int64_t high) {
  const auto first = static_cast<std::uint64_t>(low);
  generate(kHeader, target,
           gpu::IntegerDraws{key.bits(), first, static_cast<std::uint64_t>(high) - first + 1, 0});
}

void fill_bernoulli(const Tensor& target, Key key, double probability) {
  const auto threshold = static_cast<std::uint64_t>(std::round(probability * 0x1p32));
  generate(kHeader, target, gpu::BernoulliDraws{key.bits(), threshold});
}

void replace_by_poisson(const Tensor& rates, Key key) {
  generate(kHeader, rates, gpu::PoissonDraws{key.bits(), rates.data<double>()});
}

void replace_by_log_gamma(const Tensor& concentrations, Key key) {
  generate(kHeader, concentrations, gpu::LogGammaDraws{key.bits(), concentrations.data<double>()});
}

void fill_multinomial(const Tensor& counts, const Tensor& totals, std::int64_t trials, Key key) {
  if (counts.numel() > 0) {
    const std::int64_t size = counts.size(-1);
    for_each(kHeader, counts.numel() / size,
             gpu::MultinomialRows{key.bits(), counts.data<double>(), totals.data<double>(), size,
                                  totals.numel(), trials});
  }
}

void fill_swaps(const Tensor& partners, Key key) {
  generate(kHeader, partners, gpu::IntegerDraws{key.bits(), 0, 1, 1});
}

void follow_swaps(const Tensor& target, const Tensor& partners, const Tensor& steps) {
  for_each(kHeader, target.numel(),
           gpu::FollowSwaps{target.data<std::int64_t>(), partners.data<std::int64_t>(),
                            steps.data<std::int64_t>(), target.numel()});
}

}  // namespace hr::cuda
