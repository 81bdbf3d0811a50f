/// Random numbers for contiguous tensors. An element depends on the key and its index alone.
#pragma once

#include <cstdint>

#include "base/philox.h"
#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// For float32 or float64: `low + (high - low) * u` for a u of `digits` bits in [0, 1). What
/// rounds up to `high` becomes `low`.
void fill_uniform(const Tensor& target, Key key, double low, double high, int digits);

/// For float64: strictly between 0 and 1.
void fill_open_unit(const Tensor& target, Key key);

/// For float32 or float64.
void fill_normal(const Tensor& target, Key key, double mean, double deviation);

/// For int64: from `low` to `high`, both included, without bias.
void fill_integers(const Tensor& target, Key key, std::int64_t low, std::int64_t high);

/// For bool.
void fill_bernoulli(const Tensor& target, Key key, double probability);

/// For int64.
void fill_permutation(const Tensor& target, Key key);

/// For float64: replaces each rate, which is not negative, by a count.
void replace_by_poisson(const Tensor& rates, Key key);

}  // namespace hr::cpu
