/// Any bytes, as an Example or as a file of records, give samples or a DataError.
#include <cstddef>
#include <cstdint>

#include "base/error.h"
#include "base/limits.h"
#include "datapipes/formats/records/example.h"
#include "datapipes/formats/records/tfrecord_framing.h"

namespace {

template <class Body>
void attempt(const Body& body) {
  try {
    body();
  } catch (const hr::DataError&) {
    // A refusal is a right answer.
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  hr::set_limits({.member_bytes = 1 << 24});
  const hr::Buffer bytes = hr::Buffer::copy_of({reinterpret_cast<const char*>(data), size});
  // A fuzzer seldom gets past a checksum, so the Example is given its bytes directly.
  attempt([&] { hr::parse_example(bytes, {}); });
  attempt([&] {
    hr::ExampleRules rules;
    hr::find_plural_features(bytes, rules.plural);
    hr::parse_example(bytes, rules);
  });
  const hr::File file = hr::File::holding(bytes, "input");
  hr::starts_with_zlib_record(bytes.view());
  attempt([&] { hr::scan_records(file); });
  attempt([&] {
    hr::RecordStream stream(file);
    while (const std::optional<hr::Buffer> record = stream.next()) {
      hr::data_of_record(*record);
    }
  });
  return 0;
}
