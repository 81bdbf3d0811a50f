#include "datapipes/formats/folders/archive_listing.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>

#include "base/error.h"
#include "datapipes/formats/archives/archive.h"
#include "datapipes/formats/folders/image_names.h"
#include "datapipes/scans/cache_entry.h"
#include "datapipes/scans/location.h"
#include "datapipes/scans/parallel.h"
#include "datapipes/scans/scan_cache.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

/// "./a//b" as "a/b".
std::string plain(std::string_view name) {
  std::string path;
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find('/'));
    name.remove_prefix(std::min(part.size() + 1, name.size()));
    if (!part.empty() && part != ".") {
      path.append(path.empty() ? "" : "/").append(part);
    }
  }
  return path;
}

bool is_named_as_archive(std::string_view name) {
  constexpr std::array<std::string_view, 8> kEndings = {".tar",    ".zip",     ".tar.zst", ".tgz",
                                                        ".tar.gz", ".tar.bz2", ".tar.xz",  ".7z"};
  const std::string lower = lower_case(base_name(name));
  return std::ranges::any_of(kEndings, [&](std::string_view end) { return lower.ends_with(end); });
}

struct Found {
  StringList names;
  StringList locations;
  bool has_images = false;
  std::vector<File> archives;
};

[[noreturn]] void throw_not_in_place(const File& archive) {
  throw DataError(fmt::format(
      "{} is compressed in a way that keeps its images from being read one by one. Unpack it, "
      "decompress it to a plain tar, or pack it as a zip.",
      archive.subject()));
}

Found find_members(const File& file, const std::string& folder, const ArchiveOptions& options) {
  const std::unique_ptr<Archive> archive = open_archive(file, ArchiveKind::any, options);
  if (!archive->in_place() || file.path.empty() || file.packing) {
    throw_not_in_place(file);
  }
  Found found;
  std::uint64_t content = 0;
  std::string record;
  while (std::optional<File> member = archive->next()) {
    const Location location = Location::of(*member);
    content += location.content.size();
    if (content > kMostIndexedContent) {
      throw_not_in_place(file);
    }
    record.clear();
    std::uint64_t from_start = 0;
    location.write(record, from_start);
    found.locations.push_back(record);
    found.names.push_back(join_path(folder, plain(member->name)));
    found.has_images = found.has_images || has_image_extension(member->name);
    if (!found.has_images && is_named_as_archive(member->name)) {
      found.archives.push_back(std::move(*member));
    }
  }
  return found;
}

/// The table of names, then that of locations.
Buffer scan(const File& file, const ArchiveOptions& options) {
  std::vector<Found> parts(1);
  parts[0] = find_members(file, "", options);
  if (!parts[0].has_images) {
    const std::vector<File> inner = std::move(parts[0].archives);
    parts.resize(1 + inner.size());
    for_each_in_parallel(inner.size(), scan_threads(file.path), [&](std::size_t i) {
      const std::string name = plain(inner[i].name);
      const std::size_t dot = name.rfind('.');
      const bool twice = dot >= 4 && lower_case(name.substr(dot - 4, 4)) == ".tar";
      parts[1 + i] = find_members(inner[i], name.substr(0, twice ? dot - 4 : dot), options);
    });
  }

  using Number = std::pair<std::size_t, std::size_t>;
  std::vector<Number> order;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    for (std::size_t i = 0; i < parts[part].names.size(); ++i) {
      order.emplace_back(part, i);
    }
  }
  const auto name = [&](Number number) { return parts[number.first].names[number.second]; };
  // Of two members with one name, the later comes first, and stays.
  std::ranges::sort(order, [&](Number a, Number b) {
    const int sign = name(a).compare(name(b));
    return sign != 0 ? sign < 0 : a > b;
  });
  order.erase(std::ranges::unique(order, {}, name).begin(), order.end());
  return StringTable::joined({[&](const StringTable::Add& add) {
                                for (const Number& number : order) {
                                  add(name(number), {});
                                }
                              },
                              [&](const StringTable::Add& add) {
                                for (const auto& [part, number] : order) {
                                  add(parts[part].locations[number], {});
                                }
                              }});
}

std::string state_of(const std::string& path) {
  const FileStatus status = status_of(path);
  return fmt::format("{} {}", status.size, status.version);
}

/// The listings in use, so that a path into an archive is followed without a scan. The last few
/// are kept alive for the callers that hold none.
class Recent {
 public:
  using Listing = std::shared_ptr<const ArchiveListing>;

  /// The newest first.
  std::vector<Listing> all() const {
    const auto lock = lock_across_forks();
    std::vector<Listing> listings;
    for (std::size_t i = known_.size(); i-- > 0;) {
      if (Listing listing = known_[i].lock()) {
        listings.push_back(std::move(listing));
      }
    }
    return listings;
  }

  void add(Listing listing) {
    const auto lock = lock_across_forks();
    std::erase_if(known_, [](const auto& known) { return known.expired(); });
    known_.emplace_back(listing);
    kept_.at(added_++ % kept_.size()).swap(listing);
  }

 private:
  std::vector<std::weak_ptr<const ArchiveListing>> known_;
  std::array<Listing, 2> kept_;
  std::size_t added_ = 0;
};

Recent& recent() {
  // Never destroyed, since a worker's thread may outlive main.
  static auto* const instance = new Recent();
  return *instance;
}

std::optional<PathInArchive> split_url(const std::string& url) {
  const std::string_view path = without_query(url);
  for (std::size_t end = path.find('/', scheme_of(path).size() + 3); end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    if (is_named_as_archive(path.substr(0, end))) {
      std::string archive = std::string(path.substr(0, end)) + url.substr(path.size());
      if (!is_folder(archive) && path_exists(archive)) {
        return PathInArchive{std::move(archive), plain(path.substr(end))};
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<const ArchiveListing> ArchiveListing::of(const std::string& path,
                                                         const ArchiveOptions& options) {
  const std::string kind =
      fmt::format("archive-listing-1 {} {}", options.allow_missing_end, options.encoding);
  auto listing = std::make_shared<ArchiveListing>();
  listing->state_ = state_of(path);
  listing->options_ = {.encoding = options.encoding,
                       .allow_missing_end = options.allow_missing_end};
  const std::string what = kind + " " + canonical_path(path) + " " + listing->state_;
  for (Recent::Listing& known : recent().all()) {
    if (known->path() == path && known->scan_ == what) {
      return std::move(known);
    }
  }
  listing->file_ = pinned(File::at(path));
  if (!is_url(path)) {
    listing->file_.version = status_of(path).version;
  }
  const auto start = std::chrono::steady_clock::now();
  Scanned found = scan_through_cache(kind, listing->file_,
                                     [&] { return scan(listing->file_, listing->options_); });
  listing->names_ = StringTable::take(found.bytes);
  listing->locations_ = StringTable::take(found.bytes);
  listing->fingerprint_ = found.kept ? what : "";
  // A small file may be rewritten within the tick of its mtime, so it is scanned each time.
  const bool slow = std::chrono::steady_clock::now() - start >= kSlowScan;
  listing->scan_ = found.kept || slow ? what : "";
  recent().add(listing);
  return listing;
}

std::size_t ArchiveListing::lower_bound(std::string_view name) const {
  std::size_t low = 0;
  for (std::size_t high = names_.size(); low < high;) {
    const std::size_t middle = low + (high - low) / 2;
    if (names_[middle] < name) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

std::pair<std::size_t, std::size_t> ArchiveListing::under(std::string_view folder) const {
  if (folder.empty()) {
    return {0, names_.size()};
  }
  // '0' follows '/'.
  return {lower_bound(std::string(folder) + '/'), lower_bound(std::string(folder) + '0')};
}

std::vector<std::string> ArchiveListing::subfolders(std::string_view folder) const {
  const std::size_t skip = folder.empty() ? 0 : folder.size() + 1;
  std::vector<std::string> found;
  for (auto [at, end] = under(folder); at < end;) {
    const std::string_view name = names_[at];
    const std::size_t slash = name.find('/', skip);
    if (slash != std::string_view::npos && name[skip] != '.') {
      found.emplace_back(name.substr(skip, slash - skip));
    }
    at = slash == std::string_view::npos ? at + 1 : under(name.substr(0, slash)).second;
  }
  std::ranges::sort(found);
  return found;
}

File ArchiveListing::member(std::string_view name) const {
  const std::size_t number = lower_bound(name);
  if (number == names_.size() || names_[number] != name) {
    throw FileError(ENOENT, file_.name + "/" + std::string(name));
  }
  ByteReader reader(locations_[number]);
  std::uint64_t from_start = 0;
  return Location::read(reader, from_start).in(file_, std::string(name));
}

std::optional<PathInArchive> split_at_archive(const std::string& path) {
  if (is_url(path)) {
    return split_url(path);
  }
  struct stat status{};
  std::string archive = path;
  while (::stat(archive.c_str(), &status) != 0) {
    if (errno != ENOTDIR || archive.find('/') == std::string::npos) {
      return std::nullopt;
    }
    archive.resize(archive.rfind('/'));
  }
  if (!S_ISREG(status.st_mode) || !is_archive(File::at(archive))) {
    return std::nullopt;
  }
  return PathInArchive{archive, plain(std::string_view(path).substr(archive.size()))};
}

File file_at(const std::string& path) {
  const bool remote = is_url(path);
  if (struct stat status{}; !remote && (::stat(path.c_str(), &status) == 0 || errno != ENOTDIR)) {
    return File::at(path);
  }
  const std::string_view whole = without_query(path);
  for (const Recent::Listing& known : recent().all()) {
    const std::string_view archive = without_query(known->path());
    // A remote member carries its archive's version, and is checked when it is read.
    if (whole.starts_with(archive) && whole.substr(archive.size()).starts_with('/') &&
        (remote || known->state_ == state_of(known->path()))) {
      return known->member(plain(whole.substr(archive.size())));
    }
  }
  const std::optional<PathInArchive> parts = split_at_archive(path);
  return parts && !parts->inside.empty()
             ? ArchiveListing::of(parts->archive, {})->member(parts->inside)
             : File::at(path);
}

}  // namespace hr
