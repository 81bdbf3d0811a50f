#include "datapipes/codecs/png.h"

#include <spng.h>

#include <algorithm>
#include <new>
#include <string>

#include "base/cancellation.h"
#include "datapipes/codecs/byte_order.h"
#include "datapipes/codecs/orientation.h"
#include "datapipes/codecs/scratch.h"

namespace hr::image {
namespace {

constexpr std::size_t kSignatureBytes = 8;

/// A length and a type before the data, and a checksum after it.
constexpr std::size_t kFramingBytes = 12;

struct Chunk {
  std::string_view type;
  std::string_view data;
  /// With its framing. Less than `whole_bytes` if the file ends inside it.
  std::string_view bytes;
  std::size_t whole_bytes;
};

/// Calls `visit` with each chunk until it returns false.
template <class Visit>
void each_chunk(std::string_view file, const Visit& visit) {
  for (std::size_t at = kSignatureBytes; at + 8 <= file.size();) {
    const std::size_t size = big_at(file, at, 4);
    const Chunk chunk{file.substr(at + 4, 4), file.substr(at + 8, size),
                      file.substr(at, size + kFramingBytes), size + kFramingBytes};
    if (!visit(chunk) || chunk.type == "IEND") {
      return;
    }
    at += chunk.whole_bytes;
  }
}

class PngReader final : public ImageReader {
 public:
  explicit PngReader(const Encoded& file) : file_(file) { start(file.bytes); }

  Header header() const override {
    const std::uint8_t type = header_.color_type;
    const bool indexed = type == SPNG_COLOR_TYPE_INDEXED;
    const bool colored =
        type == SPNG_COLOR_TYPE_TRUECOLOR || type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA;
    bool transparent = has_alpha();
    each_chunk(file_.bytes, [&](const Chunk& chunk) {
      transparent = transparent || chunk.type == "tRNS";
      return chunk.type != "IDAT";
    });
    return {.format = file_.format,
            .size = {header_.height, header_.width},
            .color = indexed   ? Color::palette
                     : colored ? Color::rgb
                               : Color::gray,
            .channels = (colored ? 3 : 1) + (has_alpha() ? 1 : 0),
            .dtype = header_.bit_depth == 16 ? DType::uint16 : DType::uint8,
            .transparent = transparent};
  }

  int orientation() const override {
    std::string_view exif;
    each_chunk(file_.bytes, [&](const Chunk& chunk) {
      exif = chunk.type == "eXIf" ? chunk.data : exif;
      return exif.empty();
    });
    return exif_orientation(exif);
  }

  Raster stored() override {
    const Header shape = header();
    keep_what_counts();
    const Tensor pixels = blank_pixels(shape.size, shape.channels, shape.dtype);
    auto* rows = reinterpret_cast<std::uint8_t*>(pixels.raw_data());
    const std::size_t stride = pixels.nbytes() / header_.height;
    decode_rows(SPNG_FMT_PNG, 0, stride, [&](std::size_t row) { return rows + row * stride; });
    std::vector<std::uint8_t> packed;
    for (std::size_t row = 0; header_.bit_depth < 8 && row < header_.height; ++row) {
      packed.assign(rows + row * stride, rows + (row + 1) * stride);
      unpack_bits(packed.data(), header_.bit_depth, stride, shape.color == Color::gray,
                  rows + row * stride);
    }
    return {.pixels = pixels, .color = shape.color, .alpha = has_alpha()};
  }

  /// Every row is inflated, so that damage is found wherever the region lies. The rows outside
  /// it all land on one spare row.
  void read(const Rect& region, RowSink& sink) override {
    thread_local Scratch scratch;
    keep_what_counts();
    const std::size_t stride = header_.width * kPixelBytes;
    const auto count = static_cast<std::size_t>(region.height);
    std::uint8_t* rows = scratch.reserve((count + 1) * stride + kRowSlack);
    if (cut_) {
      std::fill_n(rows, count * stride, 0);
    }
    decode_rows(SPNG_FMT_RGBA8, SPNG_DECODE_TRNS, stride, [&](std::size_t row) {
      return rows + std::min(row - static_cast<std::size_t>(region.top), count) * stride;
    });
    sink.take({rows + static_cast<std::size_t>(region.left) * kPixelBytes, stride, count});
  }

 private:
  bool has_alpha() const {
    return header_.color_type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA ||
           header_.color_type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA;
  }

  void start(std::string_view bytes) {
    context_.reset(spng_ctx_new(0));
    if (!context_) {
      throw std::bad_alloc();
    }
    check(spng_set_png_buffer(context_.get(), bytes.data(), bytes.size()));
    check(spng_get_ihdr(context_.get(), &header_));
  }

  /// Starts again without the chunks that no pixel depends on. A small file can inflate its text
  /// and colour profile to gigabytes, and libspng has no way to skip them.
  void keep_what_counts() {
    kept_.reserve(file_.bytes.size());
    kept_ = file_.bytes.substr(0, kSignatureBytes);
    bool ended = false;
    each_chunk(file_.bytes, [&](const Chunk& chunk) {
      const bool ancillary = (chunk.type[0] & 0x20) != 0;
      if (file_.allow_truncated && chunk.type == "IDAT" &&
          chunk.data.size() + kFramingBytes < chunk.whole_bytes) {
        // libspng takes nothing from a chunk that is shorter than it says.
        for (int shift = 24; shift >= 0; shift -= 8) {
          kept_ += static_cast<char>(chunk.data.size() >> shift);
        }
        kept_ += chunk.bytes.substr(4);
      } else if (!ancillary || chunk.type == "tRNS") {
        kept_ += chunk.bytes;
      }
      ended = chunk.type == "IEND";
      return true;
    });
    cut_ = file_.allow_truncated && !ended;
    start(kept_);
  }

  template <class PlaceOf>
  void decode_rows(int format, int flags, std::size_t stride, const PlaceOf& place_of) {
    check(spng_decode_image(context_.get(), nullptr, 0, format, flags | SPNG_DECODE_PROGRESSIVE));
    int status = 0;
    while (status == 0) {
      check_cancelled();
      spng_row_info next{};
      check(spng_get_row_info(context_.get(), &next));
      status = spng_decode_row(context_.get(), place_of(next.row_num), stride);
    }
    check(status == SPNG_EOI || (cut_ && status == SPNG_IO_EOF) ? 0 : status);
  }

  void check(int status) const {
    if (status == SPNG_IO_EOF) {
      file_.throw_truncated();
    }
    if (status != 0) {
      file_.throw_undecodable(spng_strerror(status));
    }
  }

  Encoded file_;
  std::string kept_;
  bool cut_ = false;
  std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> context_{nullptr, &spng_ctx_free};
  spng_ihdr header_{};
};

}  // namespace

std::unique_ptr<ImageReader> open_png(const Encoded& file) {
  return std::make_unique<PngReader>(file);
}

}  // namespace hr::image
