/// The instruction sets that image kernels are built for. Include it before Highway.
#pragma once

// The kernels need vectors of a known size, and use at most 32 bytes. Processors with SVE have
// NEON too, and those with AVX-512 have AVX2.
#define HWY_DISABLED_TARGETS \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL)
