#include "datapipes/formats/webdataset/shard.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <utility>

#include "base/error.h"
#include "base/recycling.h"
#include "base/text.h"
#include "datapipes/formats/webdataset/shard_index.h"
#include "datapipes/scans/local_bytes.h"
#include "datapipes/scans/scan_cache.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/lazy_file.h"

namespace hr {
namespace {

[[noreturn]] void throw_stale(const File& shard, const char* record, const std::string& finding) {
  throw DataError(fmt::format(
      "{} is not the shard that its {} describes: {}. Restore it, or if it was changed on purpose, "
      "run `headrace index`.",
      shard.subject(), record, finding));
}

bool is_newer_file(const std::string& path, const std::string& other) {
  const auto mtime = [](const std::string& of) {
    struct stat status{};
    ::stat(of.c_str(), &status);
    return std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  };
  return mtime(path) > mtime(other);
}

/// Whether a tar header that states the member's size stands before it.
bool follows_its_header(const File& member) {
  constexpr std::uint64_t kHeaderBytes = 512;
  constexpr std::uint64_t kLargestOctal = (std::uint64_t{1} << 33) - 1;
  if (member.path.empty() || member.packing || *member.size > kLargestOctal) {
    return true;
  }
  if (member.offset < kHeaderBytes) {
    return false;
  }
  File range{.name = spare_string(member.archive),
             .path = spare_string(member.path),
             .offset = member.offset - kHeaderBytes + 124,
             .size = 12};
  const Buffer field = range.read();
  recycle(range);
  std::string_view digits = field.view();
  digits.remove_prefix(std::min(digits.find_first_not_of(' '), digits.size()));
  std::uint64_t size = 0;
  return std::from_chars(digits.begin(), digits.end(), size, 8).ec == std::errc() &&
         size == *member.size;
}

std::optional<Buffer> index_beside(const ShardEntry& entry) {
  const std::string path = index_path(entry.path);
  if (!is_url(path)) {
    return local_bytes(path);
  }
  try {
    return entry.indexed || path_exists(path) ? std::optional(File::at(path).read()) : std::nullopt;
  } catch (const FileError& error) {
    if (error.code() != ENOENT) {
      throw;
    }
    return std::nullopt;
  }
}

/// Nothing if there is none that fits. Without a manifest, a scan can stand in for a bad one.
std::optional<IndexView> stored_index(const ShardEntry& entry, const File& shard,
                                      std::uint64_t size, const OpenOptions& options) {
  // An index holds names as they were decoded when it was made.
  const std::optional<Buffer> bytes = options.encoding.empty() ? index_beside(entry) : std::nullopt;
  if (!bytes) {
    return std::nullopt;
  }
  std::optional<IndexView> index;
  try {
    index.emplace(*bytes, quote(index_path(shard.name)));
  } catch (const DataError&) {
    if (entry.listed || IndexView::is_newer(bytes->view())) {
      throw;
    }
    return std::nullopt;
  }
  if (index->last_dot() != options.last_dot) {
    return std::nullopt;
  }
  if (index->stamp().size == size && index->stamp() == stamp_of_shard(entry.path, size)) {
    return index;
  }
  if (entry.listed) {
    throw_stale(shard, "index", "its size, or its first or last 16 KiB, are different");
  }
  return std::nullopt;
}

std::shared_ptr<const OpenShard> scanned(File shard, const OpenOptions& options) {
  // A remote tar would have to be fetched whole.
  if (is_url(shard.path) && !(can_seek(shard) && head_of(shard, 2).view() == "PK")) {
    return nullptr;
  }
  const std::string kind = fmt::format("shard-{} {} {} {}", kIndexVersion, options.last_dot,
                                       options.allow_missing_end, options.encoding);
  Scanned scan =
      scan_through_cache(kind, shard, [&] { return index_of_shard(shard.path, options); });
  if (scan.bytes.empty()) {
    return nullptr;
  }
  IndexView index(std::move(scan.bytes), "the scan of " + shard.subject());
  return std::make_shared<OpenShard>(OpenShard{std::move(shard), std::move(index), scan.kept});
}

}  // namespace

IndexView::Sample OpenShard::sample(std::uint64_t number) const {
  IndexView::Sample sample = index.sample(number, file);
  for (const File& member : sample.members) {
    if (suspect && !follows_its_header(member)) {
      throw_stale(file, "index",
                  fmt::format("member {} is not the {} bytes at byte {}", quote(member.name),
                              with_commas(*member.size), with_commas(member.offset)));
    }
  }
  return sample;
}

std::shared_ptr<const OpenShard> open_shard(const ShardEntry& entry, const OpenOptions& options) {
  if (is_pipe(entry.path)) {
    return nullptr;
  }
  File file = File::at(entry.path);
  const bool remote = is_url(entry.path);
  FileStatus status = status_of(entry.path);
  if (entry.listed && status.size != entry.size) {
    throw_stale(
        file, "manifest",
        fmt::format("it has {} bytes, not {}", with_commas(status.size), with_commas(entry.size)));
  }
  file.version = std::move(status.version);
  std::shared_ptr<const OpenShard> shard;
  if (std::optional<IndexView> index = stored_index(entry, file, status.size, options)) {
    const bool suspect = !remote && is_newer_file(entry.path, index_path(entry.path));
    shard = std::make_shared<OpenShard>(OpenShard{file, std::move(*index), true, suspect});
  } else {
    shard = scanned(file, options);
  }
  if (entry.listed && shard == nullptr) {
    throw DataError(fmt::format("{} is missing or does not fit. `headrace index` writes a new one.",
                                quote(index_path(file.name))));
  }
  if (entry.listed && shard->index.samples() != entry.samples) {
    throw_stale(file, "manifest",
                fmt::format("it has {} samples, not {}", with_commas(shard->index.samples()),
                            with_commas(entry.samples)));
  }
  return shard;
}

void prefetch_shard(const ShardEntry& entry) {
  prefetch(File::at(index_path(entry.path)));
  prefetch_stamp(entry.path, entry.size);
}

}  // namespace hr
