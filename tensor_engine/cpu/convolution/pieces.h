/// Cuts a float32 convolution into serial calls of oneDNN.
///
/// Note [Pieces of a convolution]
/// oneDNN's own threads would spin against ours, and hang in a forked child. So each piece runs on
/// one thread: a slice of the channels, for a few images or for a band of one image's rows. A piece
/// is small enough to stay in the cache while it is moved to oneDNN's layout and back. The cuts
/// depend on the sizes alone, and so the results do not depend on the number of threads.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "tensor_engine/cpu/convolution/dnnl_abi.h"

namespace hr::cpu {

/// Offsets count elements.
struct Piece {
  std::shared_ptr<const DnnlKernel> kernel;
  std::int64_t input_offset = 0;
  std::int64_t output_offset = 0;
};

/// Some of the channels that are made. Its pieces share its part of the weight.
struct Slice {
  /// The whole problem, but for the channels.
  DnnlProblem problem;
  std::int64_t input_offset = 0;
  std::int64_t weight_offset = 0;
  std::int64_t output_offset = 0;
  std::int64_t bias_offset = 0;

  /// The kernel that packs the weight. All pieces have its layout.
  std::shared_ptr<const DnnlKernel> packer;
  std::vector<Piece> pieces;

  std::int64_t bias_size() const { return problem.sizes.groups * problem.sizes.out_channels; }
};

/// Without their pieces. They depend on the shape of the weight, and not on that of the input.
std::vector<Slice> slices_of(const DnnlProblem& problem);

/// Gives each slice as many pieces as the others, and a packer unless it has one. False if oneDNN
/// is not up to it.
bool cut_into_pieces(std::vector<Slice>& slices);

/// Opens the plugin.
const DnnlProvider& dnnl_provider();

}  // namespace hr::cpu
