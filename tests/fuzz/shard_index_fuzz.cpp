/// Any bytes, as an index or as a cached listing, give samples or a DataError.
#include <xxhash.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "datapipes/formats/webdataset/index_view.h"
#include "datapipes/formats/webdataset/webdataset.h"
#include "datapipes/scans/bytes.h"
#include "datapipes/scans/string_table.h"

namespace {

/// An index whose one block is `block`, with checksums that the fuzzer could not find.
std::string index_around(std::string_view block) {
  const std::string_view suffixes = "\3jpg\3cls\3JPG";
  std::string bytes(hr::kIndexMagic);
  for (const std::uint64_t number :
       std::initializer_list<std::uint64_t>{hr::kIndexVersion, 0, hr::kSamplesPerBlock, 1U << 30, 0,
                                            block.size(), suffixes.size()}) {
    hr::put_u64(bytes, number);
  }
  bytes += suffixes;
  hr::put_u64(bytes, XXH3_64bits(bytes.data(), bytes.size()));
  hr::put_u64(bytes, block.size());
  hr::put_u64(bytes, XXH3_64bits(block.data(), block.size()));
  return bytes += block;
}

void read_index(std::string_view bytes) {
  try {
    const hr::IndexView index(hr::Buffer::copy_of(bytes), "input");
    for (std::uint64_t i = 0; i < index.samples(); ++i) {
      hr::IndexView::Sample sample = index.sample(i, hr::File::at("shard"));
      hr::sample_of(sample.members, sample.key_length);
    }
  } catch (const hr::DataError&) {
    // That is an answer.
  }
}

void read_table(std::string_view text) {
  try {
    hr::Buffer bytes = hr::Buffer::copy_of(text);
    const hr::StringTable table = hr::StringTable::take(bytes);
    for (std::size_t i = 0; i < table.size(); ++i) {
      if (!table[i].empty() && table[i].end() > table.bytes().end()) {
        std::abort();
      }
    }
  } catch (const hr::DataError&) {
    // That is an answer.
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  read_index(bytes);
  read_index(index_around(bytes));
  read_table(bytes);
  return 0;
}
