/// Any bytes, as an Arrow stream or file, give the messages of each batch or a DataError.
#include "datapipes/formats/records/arrow_ipc.h"

#include <cstddef>
#include <cstdint>

#include "base/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const hr::Buffer bytes = hr::Buffer::copy_of({reinterpret_cast<const char*>(data), size});
  hr::starts_as_ipc(bytes.view());
  try {
    const hr::Region region(hr::File::holding(bytes, "input"));
    const hr::IpcLayout layout(hr::IpcLayout::scan(region, true));
    layout.schema(region);
    const std::size_t batches = layout.rows().size();
    for (std::size_t number = 0; number < batches; ++number) {
      layout.batch(region, number);
    }
  } catch (const hr::DataError&) {
    // A refusal is a right answer.
  }
  return 0;
}
