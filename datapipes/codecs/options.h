/// What the image and audio decoders can be told.
#pragma once

namespace hr {

/// The channels of a decoded image. The first five are torchvision's, with its numbers.
enum class ImageMode : unsigned char {
  /// As stored: any number of channels, a palette's indices, and 16 or more bits.
  unchanged,
  /// These four are uint8. Deeper samples are scaled.
  gray,
  gray_alpha,
  rgb,
  rgb_alpha,
  /// One channel of labels: a palette's indices, or grey levels at their own depth. An image in
  /// colour is refused.
  palette,
};

struct ImageOptions {
  ImageMode mode = ImageMode::rgb;
  bool apply_exif_orientation = false;
  /// A file that ends among its pixels gives those that it has, rather than a DataError.
  bool allow_truncated = false;
  /// A JPEG that a transform shrinks by 2 or more is decoded at 1/2, 1/4 or 1/8 of its size, which
  /// changes the result slightly.
  bool fast = false;
};

struct AudioOptions {
  /// The rate to resample to, or 0 to keep the file's.
  int sample_rate = 0;
  /// Whether the channels are averaged into one.
  bool mono = false;
};

}  // namespace hr
