/// The arithmetic of bounding boxes, which is torchvision's.
#pragma once

#include <array>
#include <vector>

#include "datapipes/transforms/edit.h"
#include "datapipes/transforms/targets.h"

namespace hr::image {

using Box = std::array<double, 4>;

/// Left, top, right and bottom of each box. They are whole numbers if `boxes` holds integers.
std::vector<Box> corners_of(const Tensor& boxes, const transforms::BoxLayout& layout);

/// Moves the boxes and changes the canvas. An edit that moves no pixel changes nothing.
Tensor moved(const Tensor& boxes, transforms::BoxLayout& layout, const Edit& change);

}  // namespace hr::image
