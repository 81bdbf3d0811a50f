/// The functions of cpu/reduce/random.h and cpu/distributions/draws.h, for a GPU. One key gives the
/// same numbers as there, but for the last places of what goes through a logarithm or a cosine in
/// float64.
#pragma once

#include <cstdint>

#include "base/philox.h"
#include "tensor_engine/core/tensor.h"

namespace hr::cuda {

void fill_uniform(const Tensor& target, Key key, double low, double high, int digits);
void fill_open_unit(const Tensor& target, Key key);
void fill_normal(const Tensor& target, Key key, double mean, double deviation);
void fill_integers(const Tensor& target, Key key, std::int64_t low, std::int64_t high);
void fill_bernoulli(const Tensor& target, Key key, double probability);
void replace_by_poisson(const Tensor& rates, Key key);
void replace_by_log_gamma(const Tensor& concentrations, Key key);
void fill_multinomial(const Tensor& counts, const Tensor& totals, std::int64_t trials, Key key);

/// cpu::fill_permutation swaps each place in turn with a partner that is not after it. This draws
/// the partners.
void fill_swaps(const Tensor& partners, Key key);

/// The permutation that those swaps make, from the values and indices of their stable sort.
void follow_swaps(const Tensor& target, const Tensor& partners, const Tensor& steps);

}  // namespace hr::cuda
