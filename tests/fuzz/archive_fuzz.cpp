/// Any bytes, as an archive, give members or a DataError.
#include <cstddef>
#include <cstdint>

#include "base/error.h"
#include "datapipes/formats/archives/archive.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const hr::File file =
      hr::File::holding(hr::Buffer::copy_of({reinterpret_cast<const char*>(data), size}), "input");
  for (const hr::ArchiveKind kind : {hr::ArchiveKind::zip, hr::ArchiveKind::any}) {
    try {
      const auto archive = hr::open_archive(file, kind);
      while (const std::optional<hr::File> member = archive->next()) {
        // The product's limit on a member is above the fuzzer's on one allocation.
        if (!member->packing || member->packing->unpacked_size < (1U << 24)) {
          member->read();
        }
      }
    } catch (const hr::DataError&) {
      // A refusal is a right answer.
    }
  }
  return 0;
}
