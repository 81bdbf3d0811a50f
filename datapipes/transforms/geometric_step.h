/// Transforms that move pixels, split so that the choice can be made without the pixels.
#pragma once

#include <cstdint>

#include "datapipes/model/transform.h"
#include "datapipes/transforms/image_ops.h"

namespace hr::image {

/// Where a step gets its random numbers: Philox in a pipe, or a generator of the caller's.
class Chance {
 public:
  virtual ~Chance() = default;
  virtual double uniform(double low, double high) = 0;
  virtual std::int64_t below(std::int64_t bound) = 0;
};

class GeometricStep : public Transform {
 public:
  /// What to do with an image of this size. The draws are torchvision's, in its order.
  virtual Placement place(Size size, Chance& chance) const = 0;
  Placement place(Size size, const Draws& draws) const;

  Value apply(Value input, const Draws& draws) const final;
};

}  // namespace hr::image
