#include "datapipes/scans/cache_entry.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <memory>

#include "base/digest.h"
#include "base/environment.h"
#include "base/unique_fd.h"
#include "datapipes/scans/bytes.h"
#include "datapipes/scans/local_bytes.h"
#include "datapipes/storage/access.h"

namespace hr {
namespace {

// An entry is this, which ends in the version; a digest of its name and state; the XXH3-64 of its
// content; and the content.
constexpr std::string_view kMagic = "HRSCAN\n\x01";
constexpr std::size_t kHeaderBytes = 24;
constexpr std::size_t kNameLength = 32;
constexpr std::time_t kHour = 3600;

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets one
  return value == nullptr ? "" : value;
}

std::string scans_folder() {
  if (const std::string chosen = variable("HEADRACE_CACHE"); !chosen.empty()) {
    return is_url(chosen) ? "" : chosen + "/scans";
  }
  if (const std::string xdg = variable("XDG_CACHE_HOME"); xdg.starts_with('/')) {
    return xdg + "/headrace/scans";
  }
  const std::string home = variable("HOME");
  return home.starts_with('/') ? home + "/.cache/headrace/scans" : "";
}

std::uint64_t capacity() {
  return bytes_in_variable("HEADRACE_SCAN_CACHE_BYTES").value_or(std::uint64_t{4} << 30);
}

std::uint64_t on_disk(std::uint64_t size) {
  constexpr std::uint64_t kBlock = 4096;
  return (size + kBlock - 1) / kBlock * kBlock;
}

void make_folders(const std::string& folder) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = folder.find('/', end + 1);
    ::mkdir(folder.substr(0, end).c_str(), 0700);
  }
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count > 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (count == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

/// Removes what killed writers left, then the entries longest unused until `most` bytes remain.
void sweep(const std::string& path, std::uint64_t most) {
  struct Found {
    std::pair<std::time_t, long> used;
    std::uint64_t size;
    std::string name;
  };
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), ::closedir);
  if (folder == nullptr) {
    return;
  }
  const int fd = ::dirfd(folder.get());
  std::vector<Found> entries;
  std::uint64_t total = 0;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): not shared
  while (const dirent* entry = ::readdir(folder.get())) {
    const std::string name = entry->d_name;
    struct stat status{};
    if (name.find_first_not_of("0123456789abcdef") != kNameLength ||
        ::fstatat(fd, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
      continue;
    }
    if (const std::string_view suffix = std::string_view(name).substr(kNameLength);
        suffix == ".scan") {
      entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                         on_disk(static_cast<std::uint64_t>(status.st_size)),
                         name});
      total += entries.back().size;
    } else if (suffix.starts_with(".scan.") && status.st_mtime < std::time(nullptr) - kHour) {
      ::unlinkat(fd, name.c_str(), 0);
    }
  }
  std::ranges::sort(entries, {}, &Found::used);
  for (auto entry = entries.begin(); total > most; ++entry) {
    ::unlinkat(fd, entry->name.c_str(), 0);
    total -= entry->size;
  }
}

/// Sweeping before every entry would make the scan of many shards quadratic. So a sweep leaves an
/// eighth of the cache free, and the next one comes when this process has used that up.
void make_room(const std::string& folder, std::uint64_t size, std::uint64_t most) {
  static std::atomic<std::uint64_t> swept = 0;
  static std::atomic<std::uint64_t> written = 0;
  const std::uint64_t cache = Digest().add(folder).add(most).bits();
  if (swept.exchange(cache) != cache || written.fetch_add(size) + size > most / 8) {
    written = size;
    sweep(folder, most - std::max(size, most / 8));
  }
}

std::string header_of(const std::string& path, std::string_view state,
                      const std::vector<std::string_view>& parts) {
  const std::unique_ptr<XXH3_state_t, XXH_errorcode (*)(XXH3_state_t*)> hash(XXH3_createState(),
                                                                             XXH3_freeState);
  if (hash == nullptr) {
    throw std::bad_alloc();
  }
  XXH3_64bits_reset(hash.get());
  for (const std::string_view part : parts) {
    XXH3_64bits_update(hash.get(), part.data(), part.size());
  }
  std::string header(kMagic);
  put_u64(header, Digest().add(path.substr(path.rfind('/'))).add(state).bits());
  put_u64(header, XXH3_64bits_digest(hash.get()));
  return header;
}

}  // namespace

CacheEntry::CacheEntry(std::initializer_list<std::string_view> name) : folder_(scans_folder()) {
  std::string joined;
  for (const std::string_view part : name) {
    put_text(joined, part);
  }
  if (!folder_.empty()) {
    const XXH128_hash_t hash = XXH3_128bits(joined.data(), joined.size());
    path_ = fmt::format("{}/{:016x}{:016x}.scan", folder_, hash.high64, hash.low64);
  }
}

std::optional<Buffer> CacheEntry::load(std::string_view state) const {
  const std::optional<Buffer> bytes = replaceable_bytes(path_);
  if (!bytes || bytes->size() < kHeaderBytes) {
    return std::nullopt;
  }
  Buffer content = bytes->slice(kHeaderBytes, bytes->size() - kHeaderBytes);
  if (!bytes->view().starts_with(header_of(path_, state, {content.view()}))) {
    return std::nullopt;
  }
  // The mtime is the time of last use, to the hour.
  if (struct stat status{};
      ::stat(path_.c_str(), &status) == 0 && status.st_mtime < std::time(nullptr) - kHour) {
    ::utimensat(AT_FDCWD, path_.c_str(), nullptr, 0);
  }
  return content;
}

bool CacheEntry::store(std::string_view state, const std::vector<std::string_view>& parts) const {
  std::uint64_t size = kHeaderBytes;
  for (const std::string_view part : parts) {
    size += part.size();
  }
  const std::uint64_t most = capacity();
  if (folder_.empty() || on_disk(size) > most) {
    return false;
  }
  make_folders(folder_);
  make_room(folder_, on_disk(size), most);
  std::string temporary = path_ + ".XXXXXX";
  UniqueFd fd(::mkostemp(temporary.data(), O_CLOEXEC));
  if (!fd) {
    return false;
  }
  // There is no sync: what a crash leaves half written fails its checksum.
  const auto write = [&](std::string_view part) { return write_all(fd.get(), part); };
  if (write(header_of(path_, state, parts)) && std::ranges::all_of(parts, write) &&
      ::close(fd.release()) == 0 && std::rename(temporary.c_str(), path_.c_str()) == 0) {
    return true;
  }
  ::unlink(temporary.c_str());
  return false;
}

std::string canonical_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(
      is_url(path) ? nullptr : ::realpath(path.c_str(), nullptr), std::free);
  return real == nullptr ? path : real.get();
}

std::chrono::nanoseconds clock_tick(std::chrono::nanoseconds stamp) {
  using std::chrono::milliseconds;
  return stamp % std::chrono::seconds(1) == stamp.zero() ? milliseconds(2020) : milliseconds(20);
}

}  // namespace hr
