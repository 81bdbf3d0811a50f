#include "datapipes/codecs/png.h"

#include <fmt/core.h>
#include <spng.h>

#include <algorithm>
#include <memory>
#include <new>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/codecs/scratch.h"

namespace hr::image {
namespace {

class PngReader {
 public:
  PngReader(std::span<const std::uint8_t> bytes, std::string_view name)
      : name_(name), context_(spng_ctx_new(0), &spng_ctx_free) {
    if (!context_) {
      throw std::bad_alloc();
    }
    // Text and colour profiles are not used, and a small file can inflate them to gigabytes.
    check(spng_set_chunk_limits(context_.get(), kChunkBytes, kChunkBytes));
    check(spng_set_png_buffer(context_.get(), bytes.data(), bytes.size()));
    check(spng_get_ihdr(context_.get(), &header_));
    if (std::max(header_.width, header_.height) > kMaxEdge) {
      throw DataError(fmt::format("{} is {} by {} pixels; the limit is {} on an edge", quote(name),
                                  header_.width, header_.height, with_commas(kMaxEdge)));
    }
  }

  Size size() const { return {header_.height, header_.width}; }

  /// Every row is inflated, so that damage is found wherever the region lies. The rows outside
  /// it all land on one spare row.
  void read(const Rect& region, RowSink& sink) {
    thread_local Scratch scratch;
    const std::size_t stride = header_.width * kPixelBytes;
    const auto count = static_cast<std::size_t>(region.height);
    std::uint8_t* rows = scratch.reserve((count + 1) * stride + kRowSlack);
    check(spng_decode_image(context_.get(), nullptr, 0, SPNG_FMT_RGBA8, SPNG_DECODE_PROGRESSIVE));
    for (int status = 0; status != SPNG_EOI;) {
      check_cancelled();
      spng_row_info next{};
      check(spng_get_row_info(context_.get(), &next));
      const auto row = static_cast<std::size_t>(next.row_num - region.top);
      status = spng_decode_row(context_.get(), rows + std::min(row, count) * stride, stride);
      check(status == SPNG_EOI ? 0 : status);
    }
    sink.take({rows + static_cast<std::size_t>(region.left) * kPixelBytes, stride, count});
  }

 private:
  /// As in libpng. Each row and column costs more memory than its pixels do.
  static constexpr std::uint32_t kMaxEdge = 1'000'000;
  static constexpr std::size_t kChunkBytes = std::size_t{256} << 20;

  void check(int status) const {
    if (status == SPNG_IO_EOF) {
      throw DataError(quote(name_) + " is a truncated PNG: it ends before its last row");
    }
    if (status != 0) {
      throw DataError(fmt::format("{} is a damaged PNG: {}", quote(name_), spng_strerror(status)));
    }
  }

  std::string_view name_;
  std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> context_;
  spng_ihdr header_{};
};

}  // namespace

Size png_size(std::span<const std::uint8_t> bytes, std::string_view name) {
  return PngReader(bytes, name).size();
}

void decode_png(std::span<const std::uint8_t> bytes, std::string_view name, const Rect& region,
                RowSink& sink) {
  PngReader(bytes, name).read(region, sink);
}

}  // namespace hr::image
