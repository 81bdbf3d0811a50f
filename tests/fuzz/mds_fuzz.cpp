/// Any bytes, as a sample of each MDS encoding, give a value or a DataError.
#include <cstddef>
#include <cstdint>

#include "base/error.h"
#include "datapipes/formats/records/mds_encodings.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const hr::Buffer bytes = hr::Buffer::copy_of({reinterpret_cast<const char*>(data), size});
  const std::string spelled = "ndarray:" + std::string(bytes.view().substr(0, 40));
  for (const char* encoding :
       {"int", "float16", "str_int", "str_float", "pil", "list[pil]", "list[png]", "jpeg_array",
        "ndarray", "ndarray:int16", spelled.c_str()}) {
    for (const bool fixed : {true, false}) {
      try {
        const hr::MdsColumn column{"x", encoding, fixed ? std::optional(size) : std::nullopt};
        hr::decode_mds_sample(bytes, {column}, {0});
      } catch (const hr::DataError&) {
        // A refusal is a right answer.
      }
    }
  }
  return 0;
}
