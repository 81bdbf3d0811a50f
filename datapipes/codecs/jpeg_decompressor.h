/// libjpeg's decompressor, without its thirty allocations for each image.
#pragma once

#include <memory>

#include "datapipes/codecs/libjpeg.h"

namespace hr::image {

/// Borrows the one that this thread used last, with its memory. It knows nothing of earlier files:
/// one that kept their tables would lend them to a file that lacks its own, and pixels would
/// depend on the order of work.
class Decompressor {
 public:
  /// `errors` must outlive it, and may throw through libjpeg's frames.
  Decompressor(jpeg_error_mgr& errors, void* client_data);
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor();

  jpeg_decompress_struct& info() const;

 private:
  struct State;

  static std::unique_ptr<State>& spare();

  std::unique_ptr<State> state_;
};

}  // namespace hr::image
