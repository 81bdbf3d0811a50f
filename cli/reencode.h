/// Shrinks images and changes their format.
#pragma once

#include <string>

#include "base/buffer.h"
#include "cli/arguments.h"
#include "datapipes/writers/record.h"

namespace hr::cli {

/// Upright, 8 bits deep, and shrunk so that the shorter edge is at most `edge`, unless that is 0.
/// It has its own channels, without alpha unless `alpha`.
Tensor upright_pixels(const Buffer& encoded, const std::string& name, std::int64_t edge,
                      bool alpha);

/// Replaces each image among the fields, and the extension in its name. An image that is small
/// enough and of the right format stays as it is, unless a quality is given.
/// Returns how many images there are.
std::size_t reencode_images(Record& record, const Reencoding& wanted);

}  // namespace hr::cli
