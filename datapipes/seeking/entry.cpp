#include "datapipes/seeking/entry.h"

#include <xxhash.h>

#include <algorithm>

#include "datapipes/codecs/image_codec.h"

namespace hr::seeking {
namespace {

constexpr std::size_t kHeaderWords = 3;

std::uint64_t checksum(ContentKey key, const Entry& entry) {
  return XXH3_64bits_withSeed(&entry[2], (entry.size() - 2) * sizeof entry[0], key.high);
}

class Recorder final : public image::SeekKeeper {
 public:
  explicit Recorder(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  void recall(image::SeekTable& /*table*/) override {}
  void remember(const image::SeekTable& table) override {
    pack_entry(ContentKey::of(bytes_), table, entry.emplace());
  }

  std::optional<Entry> entry;

 private:
  std::span<const std::uint8_t> bytes_;
};

}  // namespace

ContentKey ContentKey::of(std::span<const std::uint8_t> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

std::size_t entry_words(const image::SeekTable& table) {
  return kHeaderWords + table.points.size();
}

void pack_entry(ContentKey key, const image::SeekTable& table, Entry& entry) {
  entry.assign({key.low, 0, table.known_rows});
  entry.insert(entry.end(), table.points.begin(), table.points.end());
  entry[1] = checksum(key, entry);
}

bool unpack_entry(ContentKey key, const Entry& entry, image::SeekTable& table) {
  if (entry.size() != entry_words(table) || entry[0] != key.low ||
      entry[1] != checksum(key, entry)) {
    return false;
  }
  table.known_rows = entry[2];
  std::copy(entry.begin() + kHeaderWords, entry.end(), table.points.begin());
  return true;
}

std::optional<Entry> whole_entry(std::span<const std::uint8_t> bytes, std::string_view name) {
  Recorder recorder(bytes);
  image::learn_seek_table(bytes, name, recorder);
  return std::move(recorder.entry);
}

}  // namespace hr::seeking
