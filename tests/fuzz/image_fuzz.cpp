/// Decodes a crop of arbitrary bytes, and of a valid JPEG with the bytes written over it. Either
/// must be refused with a DataError or have libjpeg's pixels.
#include <cstdlib>

#include "base/error.h"
#include "datapipes/transforms/image.h"
#include "datapipes/transforms/transforms.h"
#include "tests/datapipes/jpeg_samples.h"

namespace {

using hr::test::Bytes;

void check(const Bytes& file, hr::Rng& rng) {
  try {
    const hr::image::Size size = hr::image::read_size(file, "input");
    if (size.height * size.width > 100'000) {
      return;
    }
    const hr::image::Rect region = hr::test::random_region(rng, size);
    const Bytes pixels = hr::test::decode_region(file, region);
    const std::optional<Bytes> whole = hr::test::decode_with_libjpeg(file);
    if (whole && pixels != hr::test::cut_out(*whole, size, region)) {
      std::abort();
    }
    const hr::Buffer bytes(nullptr, file);
    hr::transforms::RandomResizedCrop(17)(hr::lazy_image(bytes, "input"), rng.bits());
  } catch (const hr::DataError&) {
    // Refusing is correct.
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) {
    return 0;
  }
  hr::Rng rng{hr::Key(data[0] * 256U + data[1])};
  check(Bytes(data, data + size), rng);

  // Without a corpus, random bytes would never get past the header.
  Bytes file = hr::test::make_jpeg(hr::test::random_options(rng), rng);
  for (std::size_t i = 2; i + 3 <= size; i += 3) {
    file[(data[i] * 256U + data[i + 1]) % file.size()] = data[i + 2];
  }
  check(file, rng);
  return 0;
}
