#include "tensor_engine/cpu/simd.h"

#include <hwy/targets.h>

#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "base/text.h"

namespace hr::cpu {
namespace {

std::string_view setting() {
  const char* text = std::getenv("HEADRACE_SIMD");
  return text == nullptr ? "" : text;
}

/// Empty if the setting names no level. Highway gives the better targets the lower bits.
std::optional<SimdLevel> choose() {
  const std::string_view wanted = setting();
  if (wanted == "baseline") {
    hwy::DisableTargets(~(HWY_EMU128 | HWY_SCALAR));
  } else if (wanted == "avx2") {
    hwy::DisableTargets(HWY_AVX2 - 1);
  } else if (!wanted.empty() && wanted != "avx512") {
    return std::nullopt;
  }
  const std::int64_t targets = hwy::SupportedTargets();
  return (targets & HWY_AVX3) != 0   ? SimdLevel::avx512
         : (targets & HWY_AVX2) != 0 ? SimdLevel::avx2
                                     : SimdLevel::baseline;
}

const std::optional<SimdLevel>& chosen() {
  static const std::optional<SimdLevel> level = choose();
  return level;
}

// At load time, since the image kernels ask Highway and not this file.
[[maybe_unused]] const bool kChosen = chosen().has_value();

}  // namespace

SimdLevel simd_level() {
  if (!chosen()) {
    throw std::invalid_argument("HEADRACE_SIMD must be baseline, avx2 or avx512, not " +
                                quote(setting()));
  }
  return *chosen();
}

}  // namespace hr::cpu
