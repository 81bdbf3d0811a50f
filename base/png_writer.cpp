#include "base/png_writer.h"

#include <fmt/core.h>
#include <spng.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <new>

#include "base/error.h"

namespace hr {
namespace {

[[noreturn]] void fail(std::string_view cause) {
  throw DataError(fmt::format("an image cannot be written as PNG: {}", cause));
}

void check(int status) {
  if (status != 0) {
    fail(spng_strerror(status));
  }
}

}  // namespace

Buffer write_png(std::span<const std::uint8_t> pixels, std::int64_t height, std::int64_t width) {
  constexpr std::array<std::uint8_t, 4> kTypes{
      SPNG_COLOR_TYPE_GRAYSCALE, SPNG_COLOR_TYPE_GRAYSCALE_ALPHA, SPNG_COLOR_TYPE_TRUECOLOR,
      SPNG_COLOR_TYPE_TRUECOLOR_ALPHA};
  if (height > INT32_MAX || width > INT32_MAX) {
    fail(fmt::format("it is {} by {} pixels, and an edge may have {}", width, height, INT32_MAX));
  }
  const std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> context(spng_ctx_new(SPNG_CTX_ENCODER),
                                                               &spng_ctx_free);
  if (!context) {
    throw std::bad_alloc();
  }
  const std::size_t channels = pixels.size() / static_cast<std::size_t>(height * width);
  spng_ihdr header{.width = static_cast<std::uint32_t>(width),
                   .height = static_cast<std::uint32_t>(height),
                   .bit_depth = 8,
                   .color_type = kTypes.at(channels - 1)};
  check(spng_set_option(context.get(), SPNG_ENCODE_TO_BUFFER, 1));
  check(spng_set_ihdr(context.get(), &header));
  check(spng_encode_image(context.get(), pixels.data(), pixels.size(), SPNG_FMT_PNG,
                          SPNG_ENCODE_FINALIZE));
  std::size_t size = 0;
  int status = 0;
  const std::shared_ptr<void> bytes(spng_get_png_buffer(context.get(), &size, &status), &std::free);
  check(status);
  return Buffer::copy_of({static_cast<const char*>(bytes.get()), size});
}

}  // namespace hr
