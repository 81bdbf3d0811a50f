/// A tar whose headers all have the right checksum, which a fuzzer would seldom find by itself.
#include <fmt/core.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/error.h"
#include "base/limits.h"
#include "datapipes/formats/archives/archive.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  [[maybe_unused]] static const bool limited = (hr::set_limits({.member_bytes = 1U << 24}), true);
  std::string tar(reinterpret_cast<const char*>(data), size);
  for (std::size_t at = 0; at + 512 <= tar.size(); at += 512) {
    // Blocks with nothing there stay as they are: short data, and the end marker.
    if (tar[at + 148] != 0) {
      tar.replace(at + 148, 8, 8, ' ');
      unsigned sum = 0;
      for (const char byte : std::string_view(tar).substr(at, 512)) {
        sum += static_cast<std::uint8_t>(byte);
      }
      tar.replace(at + 148, 6, fmt::format("{:06o}", sum));
    }
  }
  try {
    const auto archive = hr::open_archive(hr::File::holding(hr::Buffer::copy_of(tar), "input"),
                                          hr::ArchiveKind::tar, {.allow_missing_end = true});
    while (const std::optional<hr::File> member = archive->next()) {
      member->read();
    }
  } catch (const hr::DataError&) {
    // A refusal is a right answer.
  }
  return 0;
}
