#include "datapipes/codecs/jpeg_scan.h"

#include <algorithm>
#include <bit>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "datapipes/codecs/libjpeg.h"

namespace hr::image {
namespace {

/// Copies up to the next 0xFF, or to `end`, and moves both pointers there. It may write 64 bytes
/// further.
void copy_plain(const std::uint8_t*& data, const std::uint8_t* end, std::uint8_t*& clean) {
#ifdef __SSE2__
  // Runs average 200 bytes, which is too short for a call of memchr and one of memcpy.
  for (; end - data >= 64; data += 64, clean += 64) {
    std::uint64_t found = 0;
    for (int part = 0; part < 4; ++part) {
      const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(data) + part);
      _mm_storeu_si128(reinterpret_cast<__m128i*>(clean) + part, bytes);
      const int marks = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(-1)));
      found |= static_cast<std::uint64_t>(marks) << (16 * part);
    }
    if (found != 0) {
      data += std::countr_zero(found);
      clean += std::countr_zero(found);
      return;
    }
  }
#endif
  const std::uint8_t* marker = std::find(data, end, 0xFF);
  clean = std::copy(data, marker, clean);
  data = marker;
}

}  // namespace

bool Scan::assign(std::span<const std::uint8_t> coded, bool restarts) {
  std::uint8_t* clean = memory_.reserve(coded.size() + kPadding);
  data_ = clean;
  const std::uint8_t* data = coded.data();
  const std::uint8_t* const end = data + coded.size();
  const auto add_bound = [&] { bounds_.push_back(8 * static_cast<std::uint64_t>(clean - data_)); };
  bounds_.assign(1, 0);
  while (data < end) {
    copy_plain(data, end, clean);
    if (end - data >= 2 && data[1] == 0) [[likely]] {
      *clean++ = 0xFF;
      data += 2;
      continue;
    }
    data = std::find_if(data, end, [](std::uint8_t byte) { return byte != 0xFF; });
    const int code = data < end ? *data++ : JPEG_EOI;
    if (code == 0) {
      *clean++ = 0xFF;
    } else if (!restarts || code < JPEG_RST0 || code > JPEG_RST0 + 7) {
      break;
    } else if (code == JPEG_RST0 + static_cast<int>((bounds_.size() - 1) % 8)) {
      add_bound();
    } else {
      return false;
    }
  }
  add_bound();
  std::fill_n(clean, kPadding, 0);
  return true;
}

}  // namespace hr::image
