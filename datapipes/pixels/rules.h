/// What the functions of this folder have in common.
///
/// An image is a tensor of shape [..., C, H, W] in host memory, with any strides. Each of its
/// leading indices is an image of its own. A dtype or a number of channels that a function does
/// not take is a TypeError, and a bad number a std::invalid_argument; both name the operation.
///
/// Float images of every type are worked on in float32, unless their pixels are only moved.
///
/// No function changes pixels that anyone else can see. One that takes its tensor by value reuses
/// the memory if it was handed the last reference to it, so move the tensor in. A result may be
/// the input itself where nothing changes. All are safe to call from any thread.
#pragma once

#include <cstdint>
#include <span>

namespace hr::pixels {

/// Whose arithmetic to follow, since torchvision has one for PIL images and one for tensors.
enum class Rules : std::uint8_t {
  pillow,  ///< uint8 only
  torch,   ///< that of torchvision.transforms.v2
};

/// A number for each channel, or one for all. None is zero too, but for a bilinear warp by
/// PyTorch's rules, whose edge fades differently without a fill. An integer image must be able to
/// hold it.
using Fill = std::span<const double>;

}  // namespace hr::pixels
