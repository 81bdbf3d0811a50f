#include "tensor_engine/ops/random/draws.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "tensor_engine/cuda/maps/random.h"

namespace hr::ops {
namespace {

struct Resolution {
  int digits;
  double largest;
};

Resolution precision_of(DType dtype) {
  switch (dtype) {
    case DType::float16:
      return {11, 65504};
    case DType::bfloat16:
      return {8, 0x1.fep127};
    case DType::float32:
      return {24, std::numeric_limits<float>::max()};
    default:
      return {53, std::numeric_limits<double>::max()};
  }
}

Tensor parts_of(const Tensor& tensor) {
  return is_complex(tensor.dtype()) ? view_as_real(tensor) : tensor;
}

void fill_permutation_on_gpu(const Tensor& target, Key key) {
  cuda::fill_swaps(target, key);
  const auto [partners, steps] = sort(target, 0, false, true);
  cuda::follow_swaps(target, partners, steps);
}

}  // namespace

const Sampler& sampler() {
  static constexpr Sampler kOnCpu{
      cpu::fill_uniform,       cpu::fill_open_unit,       cpu::fill_normal,
      cpu::fill_integers,      cpu::fill_bernoulli,       cpu::fill_permutation,
      cpu::replace_by_poisson, cpu::replace_by_log_gamma, cpu::fill_multinomial};
  static constexpr Sampler kOnGpu{
      cuda::fill_uniform,       cuda::fill_open_unit,       cuda::fill_normal,
      cuda::fill_integers,      cuda::fill_bernoulli,       fill_permutation_on_gpu,
      cuda::replace_by_poisson, cuda::replace_by_log_gamma, cuda::fill_multinomial};
  return working_device().is_cpu() ? kOnCpu : kOnGpu;
}

std::pair<std::int64_t, std::int64_t> exact_integers(std::string_view name, DType dtype) {
  cpu::require_dtype(name, dtype, cpu::kOrdered);
  if (is_floating(dtype)) {
    const std::int64_t last = std::int64_t{1} << precision_of(dtype).digits;
    return {-last, last};
  }
  if (dtype <= DType::uint8) {
    return {0, dtype == DType::boolean ? 1 : 255};
  }
  const std::int64_t last = std::numeric_limits<std::int64_t>::max() >> (64 - 8 * item_size(dtype));
  return {-last - 1, last};
}

void draw_uniform(std::string_view name, const Tensor& target, double low, double high,
                  const MaybeGenerator& generator) {
  cpu::require_dtype(name, target.dtype(), cpu::kInexact);
  const Tensor parts = parts_of(target);
  const Resolution precision = precision_of(parts.dtype());
  require(low <= high, "{}: the range from {} to {} is reversed", name, low, high);
  require(std::max({-low, high, high - low}) <= precision.largest,
          "{}: the range from {} to {} is too wide for {}", name, low, high,
          name_of(parts.dtype()));
  const DType work = cpu::compute_dtype(parts.dtype());
  fill_through(parts, work, [&](const Tensor& numbers) {
    sampler().fill_uniform(numbers, key_from(generator), low, high, precision.digits);
  });
  if (work != parts.dtype()) {
    // Rounding to 16 bits may have reached the end, which is not in the range.
    masked_fill_(parts, parts == full({}, high, {.dtype = parts.dtype()}), low);
  }
}

void draw_normal(std::string_view name, const Tensor& target, double mean, double deviation,
                 const MaybeGenerator& generator) {
  cpu::require_dtype(name, target.dtype(), cpu::kInexact);
  require(deviation >= 0, "{}: std must not be negative, but is {}", name, deviation);
  // The two parts of a complex number share its variance.
  deviation /= is_complex(target.dtype()) ? std::numbers::sqrt2 : 1;
  const Tensor parts = parts_of(target);
  fill_through(parts, cpu::compute_dtype(parts.dtype()), [&](const Tensor& numbers) {
    sampler().fill_normal(numbers, key_from(generator), mean, deviation);
  });
}

void draw_integers(std::string_view name, const Tensor& target, std::int64_t low,
                   std::optional<std::int64_t> end, const MaybeGenerator& generator) {
  const auto [first, last] = exact_integers(name, target.dtype());
  require(end ? low < *end : low <= last, "{}: there is no integer from {} to below {}", name, low,
          end.value_or(last));
  const std::int64_t high = end ? *end - 1 : last;
  require(first <= low && high <= last,
          "{}: the integers from {} to {} do not all fit {}, which holds those from {} to {}", name,
          low, high, name_of(target.dtype()), first, last);
  fill_through(target, DType::int64, [&](const Tensor& numbers) {
    sampler().fill_integers(numbers, key_from(generator), low, high);
  });
}

}  // namespace hr::ops
