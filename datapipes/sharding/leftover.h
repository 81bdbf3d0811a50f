/// Stages with random access that repeat or drop samples. They have no cursor to count in.
#pragma once

#include "datapipes/model/stage.h"

namespace hr {

class Leftover {
 public:
  virtual ~Leftover() = default;

  /// Of one epoch, which this rank took up at global position `start`.
  virtual Tally leftover(std::uint64_t start) const = 0;
};

}  // namespace hr
