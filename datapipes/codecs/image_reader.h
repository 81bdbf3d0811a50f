/// What the decoder of each image format provides.
#pragma once

#include <memory>
#include <string_view>

#include "datapipes/codecs/raster.h"
#include "datapipes/codecs/shortcuts.h"

namespace hr::image {

/// A whole file in memory, which must outlive its reader.
struct Encoded {
  std::string_view bytes;
  std::string_view name;
  MediaFormat format{};
  bool allow_truncated = false;
  Shortcuts shortcuts = {};

  const std::uint8_t* data() const { return reinterpret_cast<const std::uint8_t*>(bytes.data()); }

  /// These throw a DataError that names the file.
  [[noreturn]] void throw_truncated() const;
  [[noreturn]] void throw_undecodable(std::string_view cause) const;
};

/// Making one reads the header, and allocates nothing that grows with the size that it states.
/// Then `read` or `stored` may be called once, if that size is within the limits.
class ImageReader {
 public:
  ImageReader() = default;
  ImageReader(const ImageReader&) = delete;
  ImageReader& operator=(const ImageReader&) = delete;
  virtual ~ImageReader() = default;

  /// Without the orientation, which takes a search that few callers need.
  virtual Header header() const = 0;
  virtual int orientation() const { return 1; }

  virtual Abilities abilities() { return {}; }

  /// With the channels and dtype of the header.
  virtual Raster stored() = 0;

  /// Gives `sink` the RGBA pixels of `region`.
  virtual void read(const Rect& region, RowSink& sink) { send_rows(stored(), region, sink); }
};

}  // namespace hr::image
