/// Decodes crops of a damaged JPEG with and without a seek index, which must make no difference:
/// one that was learned, one on disk with the bytes written over it, and one of arbitrary bytes.
/// A table that is forged past its checksum must only not crash, nor refuse a good file.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>

#include "base/unique_fd.h"
#include "datapipes/seeking/seek_file.h"
#include "tests/datapipes/jpeg_samples.h"

namespace {

using hr::test::Bytes;
namespace seeking = hr::seeking;

void require(bool condition) {
  if (!condition) {
    std::abort();
  }
}

void overwrite(Bytes& target, std::span<const std::uint8_t> edits) {
  for (std::size_t i = 0; i + 3 <= edits.size(); i += 3) {
    target[(edits[i] * 256U + edits[i + 1]) % target.size()] = edits[i + 2];
  }
}

class DiskKeeper final : public hr::image::SeekKeeper {
 public:
  DiskKeeper(const Bytes& file, const Bytes& index) : key_(seeking::ContentKey::of(file)) {
    require(::write(fd_.get(), index.data(), index.size()) == std::ssize(index));
  }

  void recall(hr::image::SeekTable& table) override {
    const auto index = seeking::SeekFile::open("/proc/self/fd/" + std::to_string(fd_.get()));
    seeking::Entry entry(seeking::entry_words(table));
    if (index && index->load(key_, entry)) {
      seeking::unpack_entry(key_, entry, table);
    }
  }
  void remember(const hr::image::SeekTable& /*table*/) override {}

 private:
  seeking::ContentKey key_;
  hr::UniqueFd fd_{::memfd_create("index", 0)};
};

/// An index of one entry, as docs/reference/stored-form.md has it.
Bytes index_of(const Bytes& file, const hr::image::SeekTable& table) {
  seeking::Entry words;
  seeking::pack_entry(seeking::ContentKey::of(file), table, words);
  const std::uint64_t key = words.front();
  words.insert(words.begin(), {0x0A0D4B4545535248, 1});
  words.insert(words.end(), {key, 16, 8 * words.size(), 1});
  Bytes bytes(8 * words.size());
  std::memcpy(bytes.data(), words.data(), bytes.size());
  return bytes;
}

void check(const Bytes& file, std::span<const std::uint8_t> edits, hr::Rng& rng) {
  const hr::image::Size full = hr::image::read_size(file, "input");
  if (full.height * full.width > 100'000) {
    return;
  }
  const int most = hr::image::read_outline(file, "input").abilities.largest_reduction;
  const int reduction = std::min(most, 1 << std::max(0, hr::test::pick(rng, 8) - 4));
  const hr::image::Size size{(full.height + reduction - 1) / reduction,
                             (full.width + reduction - 1) / reduction};
  hr::test::PlainKeeper learned;
  for (int crop = 0; crop < 3; ++crop) {
    const hr::image::Rect region = hr::test::random_region(rng, size);
    const auto with = [&](hr::image::SeekKeeper* keeper) {
      return hr::test::outcome(file, region, {reduction, keeper});
    };
    const std::optional<Bytes> expected = with(nullptr);
    require(with(&learned) == expected);
    require(with(&learned) == expected);
    if (learned.table.points.empty() || edits.empty()) {
      continue;
    }
    Bytes index = index_of(file, learned.table);
    overwrite(index, edits.first(std::min<std::size_t>(edits.size(), 3U << crop)));
    for (const Bytes& bytes : {index, Bytes(edits.begin(), edits.end())}) {
      DiskKeeper keeper(file, bytes);
      require(with(&keeper) == expected);
    }
    hr::test::PlainKeeper forged = learned;
    forged.table.known_rows += edits[0] % 4U;
    for (std::size_t i = 0; i + 2 <= edits.size(); i += 2) {
      forged.table.points[edits[i] % forged.table.points.size()] ^= 1ULL << edits[i + 1] % 64;
    }
    require(with(&forged) || !expected);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 3) {
    return 0;
  }
  hr::Rng rng{hr::Key(data[0] * 256U + data[1])};
  const std::span<const std::uint8_t> edits(data + 3, size - 3);
  const std::size_t for_image = std::min<std::size_t>(edits.size(), 3 * (data[2] % 16U));
  Bytes file = hr::test::make_jpeg(hr::test::random_options(rng), rng);
  overwrite(file, edits.first(for_image));
  hr::test::pad(file, rng);
  try {
    check(file, edits.subspan(for_image), rng);
  } catch (const hr::DataError&) {
    // The header is damaged.
  }
  return 0;
}
