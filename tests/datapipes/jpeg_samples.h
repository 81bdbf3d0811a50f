/// JPEGs of every layout, written and read by plain libjpeg, for tests to compare against.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include "base/error.h"
#include "base/philox.h"
#include "datapipes/codecs/image_codec.h"
#include "datapipes/codecs/libjpeg.h"
#include "datapipes/codecs/seek_table.h"

namespace hr::test {

using Bytes = std::vector<std::uint8_t>;

struct JpegOptions {
  int height = 61;
  int width = 83;
  int components = 3;
  std::array<int, 2> luma_sampling{1, 1};
  std::array<int, 2> chroma_sampling{1, 1};
  int quality = 90;
  int noise = 60;
  unsigned restart_interval = 0;
  bool optimize = false;
  bool progressive = false;
  bool arithmetic = false;
};

inline int pick(Rng& rng, std::int64_t bound) {
  return static_cast<int>(rng.below(static_cast<std::uint64_t>(bound)));
}

inline JpegOptions random_options(Rng& rng) {
  constexpr std::array<std::array<int, 2>, 9> kSamplings{
      {{1, 1}, {1, 1}, {2, 1}, {1, 2}, {2, 2}, {2, 2}, {4, 1}, {3, 1}, {1, 4}}};
  JpegOptions options{.height = 1 + pick(rng, 90),
                      .width = 1 + pick(rng, 90),
                      .components = pick(rng, 5) == 0 ? 1 : 3,
                      .luma_sampling = kSamplings[rng.below(kSamplings.size())],
                      .quality = std::array{5, 50, 75, 95, 100}[rng.below(5)],
                      .noise = std::array{1, 8, 60, 256}[rng.below(4)],
                      .restart_interval = std::array{0U, 0U, 1U, 7U}[rng.below(4)],
                      .optimize = pick(rng, 2) == 0,
                      .progressive = pick(rng, 8) == 0,
                      .arithmetic = pick(rng, 16) == 0};
  if (options.luma_sampling == std::array{2, 2}) {
    options.chroma_sampling = kSamplings[rng.below(4)];
  }
  return options;
}

inline image::Rect random_region(Rng& rng, image::Size size) {
  const int top = pick(rng, size.height);
  const int left = pick(rng, size.width);
  return {top, left, 1 + pick(rng, size.height - top), 1 + pick(rng, size.width - left)};
}

/// Ramps under noise.
inline Bytes make_jpeg(const JpegOptions& options, Rng& rng) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct info{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &data, &size);
  info.image_height = static_cast<JDIMENSION>(options.height);
  info.image_width = static_cast<JDIMENSION>(options.width);
  info.input_components = options.components;
  info.in_color_space = options.components == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, options.quality, TRUE);
  for (int i = 0; i < options.components; ++i) {
    const auto [across, down] = i == 0 ? options.luma_sampling : options.chroma_sampling;
    info.comp_info[i].h_samp_factor = across;
    info.comp_info[i].v_samp_factor = down;
  }
  info.restart_interval = options.restart_interval;
  info.arith_code = options.arithmetic ? TRUE : FALSE;
  info.optimize_coding = options.optimize && !options.arithmetic ? TRUE : FALSE;
  if (options.progressive) {
    jpeg_simple_progression(&info);
  }
  jpeg_start_compress(&info, TRUE);
  Bytes row(static_cast<std::size_t>(options.width) * info.input_components);
  while (info.next_scanline < info.image_height) {
    std::uint64_t noise = rng.bits();
    for (std::size_t i = 0; i < row.size(); ++i) {
      noise = noise * 6364136223846793005U + 1;
      row[i] = static_cast<std::uint8_t>(i * (1 + i % 3) / 2 + 2 * info.next_scanline +
                                         (noise >> 40) % static_cast<unsigned>(options.noise));
    }
    JSAMPROW pointer = row.data();
    jpeg_write_scanlines(&info, &pointer, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  Bytes file(data, data + size);
  std::free(data);
  return file;
}

/// The whole image as RGB. Nothing if libjpeg fails, warns, or has no RGB for it.
inline std::optional<Bytes> decode_with_libjpeg(const Bytes& file, int reduction = 1) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct info{};
  info.err = jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr) { throw std::runtime_error("libjpeg failed"); };
  errors.output_message = [](j_common_ptr) {};
  jpeg_create_decompress(&info);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
      &info, &jpeg_destroy_decompress);
  try {
    jpeg_mem_src(&info, file.data(), file.size());
    jpeg_read_header(&info, TRUE);
    info.out_color_space = JCS_RGB;
    info.scale_num = 1;
    info.scale_denom = static_cast<unsigned>(reduction);
    jpeg_start_decompress(&info);
    Bytes pixels(std::size_t{3} * info.output_width * info.output_height);
    while (info.output_scanline < info.output_height) {
      JSAMPROW row = &pixels[std::size_t{3} * info.output_width * info.output_scanline];
      jpeg_read_scanlines(&info, &row, 1);
    }
    return errors.num_warnings == 0 ? std::optional(pixels) : std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

inline Bytes cut_out(const Bytes& pixels, image::Size size, const image::Rect& region) {
  Bytes part;
  for (std::int64_t row = region.top; row < region.top + region.height; ++row) {
    const auto first = pixels.begin() + 3 * (row * size.width + region.left);
    part.insert(part.end(), first, first + 3 * region.width);
  }
  return part;
}

/// A region as RGB, by the code under test.
inline Bytes decode_region(const Bytes& file, const image::Rect& region,
                           const image::Shortcuts& shortcuts = {}) {
  struct Collector final : image::RowSink {
    void take(const image::Rows& rows) override {
      for (std::size_t row = 0; row < rows.count; ++row) {
        for (std::size_t x = 0; x < width; ++x, next += 3) {
          std::copy_n(rows.data + row * rows.stride + x * image::kPixelBytes, 3, next);
        }
      }
    }
    std::size_t width = 0;
    std::uint8_t* next = nullptr;
  } collector;
  Bytes pixels(static_cast<std::size_t>(3 * region.height * region.width));
  collector.width = static_cast<std::size_t>(region.width);
  collector.next = pixels.data();
  image::decode(file, "sample.jpg", region, collector, {}, shortcuts);
  return pixels;
}

/// The same, or nothing if it is refused.
inline std::optional<Bytes> outcome(const Bytes& file, const image::Rect& region,
                                    const image::Shortcuts& shortcuts = {}) {
  try {
    return decode_region(file, region, shortcuts);
  } catch (const DataError&) {
    return std::nullopt;
  }
}

/// Keeps one file's table as it is, with no checksum.
struct PlainKeeper final : image::SeekKeeper {
  void recall(image::SeekTable& wanted) override {
    if (!table.points.empty()) {
      wanted = table;
    }
  }
  void remember(const image::SeekTable& learned) override { table = learned; }

  image::SeekTable table;
};

/// Bytes after the end pay for a seek table, which a file this small could not afford.
inline void pad(Bytes& file, Rng& rng) {
  file.resize(file.size() + 4000 + rng.below(30'000), 0);
}

}  // namespace hr::test
