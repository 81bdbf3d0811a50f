/// Any bytes are either a DataError or a value that crosses the wire again unchanged.
#include <cstdlib>

#include "base/error.h"
#include "value/wire.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  hr::Value value;
  try {
    value = hr::from_wire({reinterpret_cast<const char*>(data), size},
                          {hr::Tensor::empty({0}, hr::DType::uint8)});
  } catch (const hr::DataError&) {
    return 0;
  }
  const std::string bytes = hr::to_wire(value);
  if (hr::to_wire(hr::from_wire(bytes)) != bytes) {
    std::abort();
  }
  return 0;
}
