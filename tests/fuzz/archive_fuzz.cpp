/// Any bytes, as an archive, give members or a DataError.
#include <cstddef>
#include <cstdint>

#include "base/error.h"
#include "base/limits.h"
#include "datapipes/formats/archives/archive.h"

namespace {

void walk(hr::Archive& archive) {
  while (!archive.ended()) {
    try {
      if (const std::optional<hr::File> member = archive.next()) {
        member->read();
      }
    } catch (const hr::DataError&) {
      // A refusal is a right answer.
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // The product's limit on a member is above the fuzzer's on one allocation.
  [[maybe_unused]] static const bool limited = (hr::set_limits({.member_bytes = 1U << 24}), true);
  const hr::File file =
      hr::File::holding(hr::Buffer::copy_of({reinterpret_cast<const char*>(data), size}), "input");
  for (const hr::ArchiveKind kind : {hr::ArchiveKind::zip, hr::ArchiveKind::any}) {
    hr::Archive archive(file, kind, {}, hr::Pass::scan);
    walk(archive);
  }
  hr::Archive archive(file, hr::ArchiveKind::any, {.encoding = "shift_jis", .nested = true},
                      hr::Pass::read);
  walk(archive);
  return 0;
}
