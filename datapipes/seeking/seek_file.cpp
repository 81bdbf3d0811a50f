#include "datapipes/seeking/seek_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <unordered_map>
#include <utility>

#include "base/digest.h"
#include "base/error.h"
#include "datapipes/scans/parallel.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/local_file.h"
#include "datapipes/storage/path.h"

namespace hr::seeking {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr auto kMagic =
    std::bit_cast<std::uint64_t>(std::array{'H', 'R', 'S', 'E', 'E', 'K', '\r', '\n'});
constexpr std::uint64_t kVersion = 1;

/// A slot is a key and the offset of its entry. With a third of them empty, a key lies further
/// from its home than this once in a billion times.
constexpr std::size_t kWindow = 32;
using Pair = std::array<std::uint64_t, 2>;

std::uint64_t home_of(std::uint64_t key, std::uint64_t homes) {
  return static_cast<std::uint64_t>(static_cast<unsigned __int128>(key) * homes >> 64);
}

/// False if the range is not all inside the file.
bool read_at(const File& file, std::uint64_t offset, void* target, std::size_t size) {
  if (offset > *file.size || size > *file.size - offset) {
    return false;
  }
  try {
    LocalFile::of(file)->read(file, offset, {static_cast<std::uint8_t*>(target), size},
                              offset + size);
    return true;
  } catch (const FileError&) {
    return false;
  } catch (const DataError&) {
    return false;
  }
}

using Found = std::shared_ptr<const SeekFile>;

/// Anyone can leave a file in /tmp, and checksums do not stop a forger. A link counts as its
/// owner's, who could point it elsewhere once it has been checked.
Found open_if_trusted(const std::string& index, const std::string& data) {
  struct stat own{};
  struct stat other{};
  if (::lstat(index.c_str(), &own) != 0 ||
      (own.st_uid != ::geteuid() && own.st_uid != 0 &&
       (::stat(data.c_str(), &other) != 0 || other.st_uid != own.st_uid))) {
    return nullptr;
  }
  std::optional<SeekFile> file = SeekFile::open(index);
  return file ? std::make_shared<const SeekFile>(std::move(*file)) : nullptr;
}

Found search_upwards(const std::string& start) {
  for (std::string folder = absolute_path(start);; folder.resize(folder.rfind('/'))) {
    Found found = open_if_trusted(index_of_folder(folder + "/"), start);
    if (found != nullptr || folder.find('/') == std::string::npos) {
      return found;
    }
  }
}

/// What each folder and archive was found to have. Use it under `lock_across_forks`.
struct Answers {
  static constexpr std::size_t kMost = 100'000;

  static Answers& current() {
    static auto* const answers = new Answers;
    const auto now = std::chrono::steady_clock::now();
    if (now > answers->expiry || answers->found.size() > kMost) {
      *answers = {.expiry = now + std::chrono::minutes(1)};
    }
    return *answers;
  }

  std::unordered_map<std::uint64_t, Found> found;
  std::chrono::steady_clock::time_point expiry;
};

}  // namespace

std::string index_of_folder(const std::string& folder) {
  return join_path(folder, ".headrace-seek");
}

std::string index_of_archive(const std::string& archive) {
  const std::string name(base_name(archive));
  return archive.substr(0, archive.size() - name.size()) + "." + name + ".seek";
}

std::shared_ptr<const SeekFile> SeekFile::find(const File& image) {
  const bool loose = image.archive.empty();
  std::string_view place = image.path.empty() ? image.archive : image.path;
  if (place.empty() || is_url(place)) {
    return nullptr;
  }
  place.remove_suffix(loose ? base_name(place).size() : 0);
  const std::uint64_t key = Digest().add(place).bits();
  {
    const auto lock = lock_across_forks();
    const auto& known = Answers::current().found;
    if (const auto answer = known.find(key); answer != known.end()) {
      return answer->second;
    }
  }
  const std::string path(place.empty() ? "." : place);
  Found found = loose ? search_upwards(path) : open_if_trusted(index_of_archive(path), path);
  const auto lock = lock_across_forks();
  Answers::current().found[key] = found;
  return found;
}

std::optional<SeekFile> SeekFile::open(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  SeekFile index;
  index.file_ = {.name = path, .path = path, .size = static_cast<std::uint64_t>(status.st_size)};
  Pair head{};
  Pair tail{};
  if (!read_at(index.file_, 0, &head, sizeof head) || head != Pair{kMagic, kVersion} ||
      !read_at(index.file_, *index.file_.size - sizeof tail, &tail, sizeof tail)) {
    return std::nullopt;
  }
  const std::uint64_t end = *index.file_.size - sizeof tail;
  index.table_ = tail[0];
  index.homes_ = tail[1];
  if (index.table_ > end || index.homes_ > (end - index.table_) / sizeof(Pair)) {
    return std::nullopt;
  }
  return index;
}

bool SeekFile::load(ContentKey key, Entry& entry) const {
  const std::uint64_t start = table_ + home_of(key.low, homes_) * sizeof(Pair);
  const std::size_t count = std::min(kWindow, (*file_.size - start) / sizeof(Pair) - 1);
  std::array<Pair, kWindow> slots{};
  if (!read_at(file_, start, slots.data(), count * sizeof(Pair))) {
    return false;
  }
  for (const auto& [held, offset] : slots) {
    if (held == key.low && offset != 0) {
      return read_at(file_, offset, entry.data(), entry.size() * sizeof entry[0]);
    }
  }
  return false;
}

SeekFileWriter::SeekFileWriter(const std::string& path) : output_(create_output(path)) {
  write(Pair{kMagic, kVersion});
}

void SeekFileWriter::add(const Entry& entry) {
  if (offsets_.emplace(entry.front(), size_).second) {
    write(entry);
  }
}

std::uint64_t SeekFileWriter::commit() {
  const std::uint64_t homes = offsets_.size() + offsets_.size() / 2;
  std::vector<std::uint64_t> table;
  for (const auto& [key, offset] : offsets_) {
    table.resize(std::max(table.size(), 2 * home_of(key, homes)));
    table.insert(table.end(), {key, offset});
  }
  table.resize(std::max(table.size(), 2 * homes));
  table.insert(table.end(), {size_, homes});
  write(table);
  output_->commit();
  return size_;
}

void SeekFileWriter::write(std::span<const std::uint64_t> words) {
  output_->write({reinterpret_cast<const std::uint8_t*>(words.data()), words.size_bytes()});
  size_ += words.size_bytes();
}

}  // namespace hr::seeking
