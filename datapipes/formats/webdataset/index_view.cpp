#include "datapipes/formats/webdataset/index_view.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <utility>

#include "base/recycling.h"
#include "base/text.h"
#include "datapipes/scans/bytes.h"
#include "datapipes/scans/location.h"

namespace hr {
namespace {

constexpr std::size_t kTableEntryBytes = 16;

std::uint64_t version_of(std::string_view bytes) {
  return bytes.starts_with(kIndexMagic) && bytes.size() >= 16 ? ByteReader(bytes.substr(8)).u64()
                                                              : 0;
}

}  // namespace

bool IndexView::is_newer(std::string_view bytes) {
  return version_of(bytes) > kIndexVersion;
}

IndexView::IndexView(Buffer bytes, std::string subject)
    : bytes_(std::move(bytes)), subject_(std::move(subject)) {
  if (is_newer(bytes_.view())) {
    throw DataError(fmt::format(
        "{} is an index of version {}, and this headrace reads up to version {}. Upgrade it.",
        subject_, version_of(bytes_.view()), kIndexVersion));
  }
  try {
    ByteReader reader(bytes_.view());
    if (reader.take(8) != kIndexMagic || reader.u64() != kIndexVersion) {
      throw Malformed();
    }
    last_dot_ = (reader.u64() & kLastDotFlag) != 0;
    samples_ = reader.u64();
    stamp_ = {reader.u64(), reader.u64()};
    const std::uint64_t block_bytes = reader.u64();
    ByteReader suffixes(reader.take(reader.u64()));
    const std::size_t header_bytes = bytes_.size() - reader.rest().size();
    if (reader.u64() != XXH3_64bits(bytes_.data(), header_bytes) || samples_ > bytes_.size()) {
      throw Malformed();
    }
    while (!suffixes.rest().empty()) {
      suffixes_.push_back(suffixes.text());
    }
    table_ = reader.take((samples_ + kSamplesPerBlock - 1) / kSamplesPerBlock * kTableEntryBytes);
    blocks_ = reader.take(block_bytes);
  } catch (const Malformed&) {
    fail("is cut short, or damaged in its header");
  }
}

std::string_view IndexView::block(std::uint64_t number) const {
  const auto entry = [&](std::uint64_t at) {
    return ByteReader(table_.substr(at * kTableEntryBytes));
  };
  ByteReader own = entry(number);
  const std::uint64_t start = number == 0 ? 0 : entry(number - 1).u64();
  ByteReader reader(blocks_);
  reader.take(start);
  const std::string_view bytes = reader.take(own.u64() - start);
  if (own.u64() != XXH3_64bits_withSeed(bytes.data(), bytes.size(), number)) {
    throw Malformed();
  }
  return bytes;
}

IndexView::Sample IndexView::sample(std::uint64_t number, const File& shard) const {
  try {
    ByteReader reader(block(number / kSamplesPerBlock));
    thread_local std::string key;
    key.clear();
    std::uint64_t end = 0;
    Sample sample;
    for (std::uint64_t at = 0; at <= number % kSamplesPerBlock; ++at) {
      const bool wanted = at == number % kSamplesPerBlock;
      const std::uint64_t shared = reader.varint();
      if (shared > key.size()) {
        throw Malformed();
      }
      key.resize(shared);
      key += reader.text();
      const std::uint64_t count = reader.varint();
      if (count == 0) {
        throw Malformed();
      }
      if (wanted) {
        sample.members = spare_vector<File>(std::min<std::uint64_t>(count, 16));
      }
      for (std::uint64_t i = 0; i < count; ++i) {
        const std::uint64_t suffix = reader.varint();
        const Location location = Location::read(reader, end);
        if (suffix >= suffixes_.size() || end > stamp_.size) {
          throw Malformed();
        }
        if (wanted) {
          sample.members.push_back(location.in(shard, spare_string({key, ".", suffixes_[suffix]})));
        }
      }
    }
    sample.key_length = key.size();
    return sample;
  } catch (const Malformed&) {
    fail("is damaged in the block that holds sample " + with_commas(number));
  }
}

void IndexView::fail(const std::string& place) const {
  throw DataError(fmt::format("{} {}. `headrace index` writes a new one.", subject_, place));
}

}  // namespace hr
