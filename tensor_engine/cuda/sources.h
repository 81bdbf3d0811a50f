/// The text of the kernels' headers, which the build embeds.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tensor_engine/cuda/abi.h"

namespace hr::cuda {

std::span<const SourceFile> embedded_sources();

/// A text that includes some headers, with only the files that it needs, so that a change to
/// another does not make its compiled kernels stale.
struct Program {
  /// Null paths are left out. Throws std::logic_error for one that is not embedded.
  explicit Program(std::span<const char* const> paths);

  Source source(const std::string& name) const { return {text.c_str(), name.c_str(), files}; }

  std::string text;
  std::vector<SourceFile> files;
};

}  // namespace hr::cuda
