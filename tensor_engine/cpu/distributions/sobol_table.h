/// The direction numbers "new-joe-kuo-6.21201" of S. Joe and F. Y. Kuo, "Constructing Sobol
/// sequences with better two-dimensional projections", SIAM J. Sci. Comput. 30 (2008).
/// Their licence is in sobol_table.LICENSE, and pack_table.py makes sobol_table.bin.
#pragma once

#include <string_view>

namespace hr::cpu {

/// Bits, the lowest of each byte and number first. For each dimension after the first there are
/// 8 for half the step from the last primitive polynomial (at first 1) to its own, and then, for k
/// from 1 to the degree, the k - 1 upper bits of the odd number m_k.
std::string_view sobol_table();

}  // namespace hr::cpu
