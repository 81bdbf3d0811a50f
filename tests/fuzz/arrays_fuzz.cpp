/// Any bytes, as an .npy, .npz or IDX file, give rows or a DataError.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "base/limits.h"
#include "base/unique_fd.h"
#include "datapipes/formats/records/formats.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  hr::set_limits({.member_bytes = 1 << 24});
  const hr::UniqueFd file(::memfd_create("input", 0));
  if (::write(file.get(), data, size) != static_cast<ssize_t>(size)) {
    std::abort();
  }
  const hr::Source source{.paths = {"/proc/self/fd/" + std::to_string(file.get())},
                          .options = {.split = "train"}};
  for (const hr::Format* format : {&hr::kNpyFormat, &hr::kNpzFormat, &hr::kIdxFormat}) {
    try {
      const hr::StagePtr stage = format->open(source);
      if (const hr::MapPipe& rows = *hr::as_map(*stage); rows.size() > 0) {
        const std::array<std::int64_t, 2> ends{0, static_cast<std::int64_t>(rows.size() - 1)};
        rows.gather(ends, hr::heap_allocator());
        rows.get(rows.size() - 1, {hr::Key()});
      }
    } catch (const hr::DataError&) {
      // A refusal is a right answer.
    } catch (const std::invalid_argument&) {
      // An .npz may have only other splits.
    }
  }
  return 0;
}
