/// First values for parameters. Each fills `tensor` without recording, and returns it. A setting
/// or a shape that does not fit is a std::invalid_argument.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tensor_engine/core/arguments.h"
#include "tensor_engine/core/generator.h"

namespace hr::nn::init {

using MaybeGenerator = std::optional<Generator>;

/// The factor that keeps the variance through `nonlinearity`. `param` is a leaky ReLU's slope.
double calculate_gain(const std::string& nonlinearity, std::optional<double> param = {});

/// One value everywhere; and ones on the diagonal of a matrix of zeros.
Tensor constant_(const Tensor& tensor, const Scalar& value);
Tensor zeros_(const Tensor& tensor);
Tensor ones_(const Tensor& tensor);
Tensor eye_(const Tensor& tensor);

/// The weight of a convolution that passes its input on.
Tensor dirac_(const Tensor& tensor, std::int64_t groups = 1);

/// Uniform on [a, b), and normal. The engine has operators of these names, so write `init::`.
Tensor uniform_(const Tensor& tensor, double a = 0, double b = 1,
                const MaybeGenerator& generator = {});
Tensor normal_(const Tensor& tensor, double mean = 0, double std = 1,
               const MaybeGenerator& generator = {});

/// Normal numbers, given that they lie in [a, b].
Tensor trunc_normal_(const Tensor& tensor, double mean = 0, double std = 1, double a = -2,
                     double b = 2, const MaybeGenerator& generator = {});

/// With a variance of `gain * gain * 2 / (fan_in + fan_out)`.
Tensor xavier_uniform_(const Tensor& tensor, double gain = 1, const MaybeGenerator& generator = {});
Tensor xavier_normal_(const Tensor& tensor, double gain = 1, const MaybeGenerator& generator = {});

struct KaimingOptions {
  /// The slope of a leaky ReLU.
  double a = 0;

  /// Or "fan_out".
  std::string mode = "fan_in";
  std::string nonlinearity = "leaky_relu";
  MaybeGenerator generator;
};

/// With a variance of the nonlinearity's squared gain over the fan.
Tensor kaiming_uniform_(const Tensor& tensor, const KaimingOptions& options = {});
Tensor kaiming_normal_(const Tensor& tensor, const KaimingOptions& options = {});

/// Orthonormal rows or columns, whichever are fewer, with the later dimensions taken as one.
Tensor orthogonal_(const Tensor& tensor, double gain = 1, const MaybeGenerator& generator = {});

/// A normal matrix in which the share `sparsity` of each column is zero.
Tensor sparse_(const Tensor& tensor, double sparsity, double std = 0.01,
               const MaybeGenerator& generator = {});

}  // namespace hr::nn::init
