// In Highway, since a compiler does not vectorise a square root that may set errno.
#include "tensor_engine/cpu/steps/rules.h"

#include <algorithm>

#include "tensor_engine/cpu/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor_engine/cpu/steps/rules.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hr::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// `count` is a multiple of the lanes.
template <Rule kRule, class T>
HWY_NOINLINE void run_vectors(const StepSettings& settings,
                              const std::array<T*, kStepArrays>& arrays, std::int64_t count) {
  const hn::ScalableTag<T> d;
  const auto sign = hn::Set(d, static_cast<T>(settings.maximize ? -0.0 : 0.0));
  const auto rate = hn::Set(d, static_cast<T>(settings.rate));
  const auto weight_decay = hn::Set(d, static_cast<T>(settings.weight_decay));
  const auto shrink = hn::Set(d, static_cast<T>(settings.shrink));
  const auto mean_keeps = hn::Set(d, static_cast<T>(settings.mean_decay));
  const auto mean_takes = hn::Set(d, static_cast<T>(1 - settings.mean_decay));
  const auto square_keeps = hn::Set(d, static_cast<T>(settings.square_decay));
  const auto square_takes = hn::Set(d, static_cast<T>(1 - settings.square_decay));
  const auto momentum = hn::Set(d, static_cast<T>(settings.momentum));
  const auto intake = hn::Set(d, static_cast<T>(settings.intake));
  const auto root_scale = hn::Set(d, static_cast<T>(settings.root_scale));
  const auto eps = hn::Set(d, static_cast<T>(settings.eps));
  const bool decays = settings.weight_decay != 0;
  const bool nesterov = settings.nesterov;
  const auto [parameter, gradient, first, second, third] = arrays;
  for (std::int64_t i = 0; i < count; i += static_cast<std::int64_t>(hn::Lanes(d))) {
    // All is loaded before anything is stored. Large arrays start at the same place in a page, and
    // a load waits for an earlier store whose address has the same last bits.
    const auto value = hn::LoadU(d, parameter + i);
    auto move = hn::Xor(hn::LoadU(d, gradient + i), sign);
    const auto old_first = first == nullptr ? hn::Zero(d) : hn::LoadU(d, first + i);
    const auto old_second = second == nullptr ? hn::Zero(d) : hn::LoadU(d, second + i);
    const auto old_third = third == nullptr ? hn::Zero(d) : hn::LoadU(d, third + i);
    if (decays) {
      move = move + value * weight_decay;
    }
    if constexpr (kRule == Rule::sgd) {
      if (first != nullptr) {
        const auto speed = old_first * momentum + move * intake;
        hn::StoreU(speed, d, first + i);
        move = nesterov ? move + speed * momentum : speed;
      }
    } else {
      auto square = old_second * square_keeps + move * square_takes * move;
      hn::StoreU(square, d, second + i);
      if (first != nullptr) {
        const auto mean = old_first * mean_keeps + move * mean_takes;
        hn::StoreU(mean, d, first + i);
        if constexpr (kRule == Rule::adam) {
          move = mean;
        } else {
          square = square - mean * mean;
        }
      }
      if (kRule == Rule::adam && third != nullptr) {
        // Not Max, which loses a NaN on some processors.
        square = hn::IfThenElse(hn::Gt(old_third, square), old_third, square);
        hn::StoreU(square, d, third + i);
      }
      move = move / (hn::Sqrt(square) * root_scale + eps);
      if (kRule == Rule::rmsprop && third != nullptr) {
        move = old_third * momentum + move;
        hn::StoreU(move, d, third + i);
      }
    }
    hn::StoreU(value * shrink - move * rate, d, parameter + i);
  }
}

template <class T>
void run(const StepSettings& settings, const std::array<T*, kStepArrays>& arrays,
         std::int64_t count) {
  constexpr auto kLanes = static_cast<std::int64_t>(hn::MaxLanes(hn::ScalableTag<T>()));
  const auto vectors = settings.rule == Rule::sgd    ? run_vectors<Rule::sgd, T>
                       : settings.rule == Rule::adam ? run_vectors<Rule::adam, T>
                                                     : run_vectors<Rule::rmsprop, T>;
  const std::int64_t rest = count % kLanes;
  const std::int64_t whole = count - rest;
  vectors(settings, arrays, whole);
  if (rest == 0) {
    return;
  }
  std::array<std::array<T, kLanes>, kStepArrays> padded{};
  std::array<T*, kStepArrays> last{};
  for (std::size_t k = 0; k < kStepArrays; ++k) {
    if (arrays[k] != nullptr) {
      last[k] = padded[k].data();
      std::copy_n(arrays[k] + whole, rest, last[k]);
    }
  }
  vectors(settings, last, kLanes);
  for (std::size_t k = 0; k < kStepArrays; ++k) {
    if (arrays[k] != nullptr && k != kGradient) {
      std::copy_n(last[k], rest, arrays[k] + whole);
    }
  }
}

void run_floats(const StepSettings& settings, const std::array<float*, kStepArrays>& arrays,
                std::int64_t count) {
  run(settings, arrays, count);
}

void run_doubles(const StepSettings& settings, const std::array<double*, kStepArrays>& arrays,
                 std::int64_t count) {
  run(settings, arrays, count);
}

}  // namespace
}  // namespace hr::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hr::cpu {

HWY_EXPORT(run_floats);
HWY_EXPORT(run_doubles);

void apply_rule(const StepSettings& settings, const std::array<float*, kStepArrays>& arrays,
                std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(run_floats)(settings, arrays, count);
}

void apply_rule(const StepSettings& settings, const std::array<double*, kStepArrays>& arrays,
                std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(run_doubles)(settings, arrays, count);
}

}  // namespace hr::cpu
#endif
