/// Runs the pieces of a convolution on the engine's threads.
#pragma once

#include <cstdint>
#include <vector>

#include "tensor_engine/cpu/convolution/pieces.h"

namespace hr::cpu {

/// `bias` may be null.
struct Operands {
  float* input;
  float* weight;
  float* output;
  float* bias;
};

/// The packed weight is that of each slice in turn.
std::int64_t packed_size(const std::vector<Slice>& slices);
void pack_slices(const std::vector<Slice>& slices, float* packed, const float* weight);
void unpack_slices(const std::vector<Slice>& slices, float* weight, const float* packed);

/// Makes the input or the output. `packed` is null if the weight has yet to be packed.
void run_slices(const std::vector<Slice>& slices, const Operands& operands, float* packed);

/// Makes the weight and the bias.
void sum_slices(const std::vector<Slice>& slices, const Operands& operands);

}  // namespace hr::cpu
