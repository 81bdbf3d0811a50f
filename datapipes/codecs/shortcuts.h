/// Ways to decode part of an image for less than the cost of all of it.
#pragma once

namespace hr::image {

class SeekKeeper;

/// What a decoder is asked to use.
struct Shortcuts {
  /// Regions are those of the image at 1 / reduction of its size, rounded up.
  int reduction = 1;
  SeekKeeper* keeper = nullptr;
};

/// Which of them a file can take.
struct Abilities {
  /// 1, 2, 4 or 8. Those below it work too.
  int largest_reduction = 1;
  /// How many pixels of a reduced image share a sample of its colour, along the worse axis.
  int coarseness = 1;
  bool seeks = false;
};

}  // namespace hr::image
