/// The arithmetic of the optimisers, on adjacent elements.
#pragma once

#include <array>
#include <cstdint>

namespace hr::cpu {

enum class Rule : std::uint8_t { sgd, adam, rmsprop };

/// The arrays of one step. A rule leaves out the part of an array that is null:
///
///              first      second    third
///   sgd        momentum
///   adam       mean       square    the largest square so far
///   rmsprop    mean       square    momentum
enum StepArray : std::uint8_t { kParameter, kGradient, kFirst, kSecond, kThird };
inline constexpr std::size_t kStepArrays = 5;

struct StepSettings {
  Rule rule{};
  double rate = 0;
  double weight_decay = 0;

  /// What the parameter is multiplied by before it moves.
  double shrink = 1;

  /// What the mean, the square and the momentum keep of themselves.
  double mean_decay = 0;
  double square_decay = 0;
  double momentum = 0;

  /// How much of the gradient enters SGD's momentum.
  double intake = 1;

  /// The divisor is `sqrt(square) * root_scale + eps`.
  double root_scale = 1;
  double eps = 0;
  bool nesterov = false;
  bool maximize = false;

  friend bool operator==(const StepSettings&, const StepSettings&) = default;
};

void apply_rule(const StepSettings& settings, const std::array<float*, kStepArrays>& arrays,
                std::int64_t count);
void apply_rule(const StepSettings& settings, const std::array<double*, kStepArrays>& arrays,
                std::int64_t count);

}  // namespace hr::cpu
