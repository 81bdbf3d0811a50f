/// Any bytes, as a field of each kind, give a value or a DataError; and text is always UTF-8.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/codecs/json.h"
#include "datapipes/codecs/npy.h"
#include "datapipes/codecs/plain_text.h"

namespace {

template <class Body>
void attempt(const Body& body) {
  try {
    body();
  } catch (const hr::DataError& error) {
    if (!hr::is_utf8(error.what())) {
      std::abort();
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  attempt([&] {
    if (!hr::is_utf8(hr::decode_text(bytes, "input"))) {
      std::abort();
    }
  });
  attempt([&] { hr::decode_integer(bytes, "input"); });
  attempt([&] { hr::decode_json(bytes, "input"); });
  attempt([&] { hr::decode_npy(bytes, "input").contiguous(); });
  return 0;
}
