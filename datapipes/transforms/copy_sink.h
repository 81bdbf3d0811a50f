/// The sink for rows that are wanted as they are.
#pragma once

#include <algorithm>

#include "datapipes/codecs/pixels.h"

namespace hr::image {

/// Keeps all rows, `stride` bytes apart.
class CopySink final : public RowSink {
 public:
  CopySink(std::uint8_t* target, std::size_t stride) : target_(target), stride_(stride) {}

  void take(const Rows& rows) override {
    for (std::size_t row = 0; row < rows.count; ++row) {
      target_ = std::copy_n(rows.data + row * rows.stride, stride_, target_);
    }
  }

 private:
  std::uint8_t* target_;
  std::size_t stride_;
};

}  // namespace hr::image
