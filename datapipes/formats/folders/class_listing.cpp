#include "datapipes/formats/folders/class_listing.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <utility>

#include "base/cancellation.h"
#include "base/digest.h"
#include "datapipes/formats/folders/image_names.h"
#include "datapipes/scans/bytes.h"
#include "datapipes/scans/cache_entry.h"
#include "datapipes/scans/parallel.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/local_file.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

using Clock = std::chrono::system_clock;

constexpr std::size_t kFewFiles = 2000;

/// A class's files, and for each of its folders the path and then the stamp.
struct Walked {
  StringTable folders;
  ClassFiles files;
};

/// Changes when a folder gains or loses a name, or another takes its place. The ctime tells that
/// even where mtimes are restored, as by tar and rsync.
struct Stamp {
  explicit Stamp(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) == 0) {
      version = version_of(status);
      changed =
          std::chrono::seconds(status.st_ctime) + std::chrono::nanoseconds(status.st_ctim.tv_nsec);
      text = fmt::format("{} {} {}", status.st_ino, version, changed.count());
    }
  }

  std::string version;
  std::chrono::nanoseconds changed = {};
  /// Empty if there is no such folder.
  std::string text;
};

/// Mounted buckets give their folders mtimes that mean nothing.
bool stamps_can_be_trusted(const std::string& root) {
  struct statfs status{};
  constexpr int kFuse = 0x65735546;  // Older kernel headers lack FUSE_SUPER_MAGIC.
  return !is_url(root) && ::statfs(root.c_str(), &status) == 0 && status.f_type != kFuse;
}

std::vector<Folder> walk_if_there(const std::string& top) {
  try {
    return walk(top, {.hidden = false});
  } catch (const FileError& error) {
    if ((error.code() != ENOENT && error.code() != ENOTDIR) || is_folder(top)) {
      throw;
    }
    return std::vector<Folder>(1);
  }
}

ClassFiles files_of(const std::vector<Folder>& folders, bool images_only) {
  std::vector<bool> taken;
  for (const Folder& folder : folders) {
    // NOLINTNEXTLINE(modernize-loop-convert): its iterator would copy each name
    for (std::size_t i = 0; i < folder.files.size(); ++i) {
      taken.push_back(!images_only || has_image_extension(folder.files[i]));
    }
  }
  const auto table = [&](bool statuses) {
    return StringTable::of([&](const StringTable::Add& add) {
      std::string size;
      auto is_taken = taken.begin();
      for (const Folder& folder : folders) {
        const std::string prefix = folder.path.empty() ? "" : folder.path + "/";
        for (std::size_t i = 0; i < folder.files.size(); ++i) {
          if (!*is_taken++) {
            continue;
          }
          if (!statuses) {
            add(prefix, folder.files[i]);
            continue;
          }
          size.clear();
          put_varint(size, folder.sizes[i]);
          add(size, i < folder.versions.size() ? folder.versions[i] : "");
        }
      }
    });
  };
  const auto is_sized = [](const Folder& one) { return one.sizes.size() == one.files.size(); };
  return {table(false), std::ranges::all_of(folders, is_sized) ? table(true) : StringTable()};
}

/// Clears `settled` if a folder changed during the walk, or so soon before `start` that it could
/// change again and keep its stamp.
StringTable stamps_of(const std::string& top, const std::vector<Folder>& folders,
                      Clock::time_point start, std::atomic<bool>& settled) {
  StringList stamps;
  for (const Folder& folder : folders) {
    const Stamp stamp(join_path(top, folder.path));
    if (stamp.version != folder.version ||
        stamp.changed + clock_tick(stamp.changed) > start.time_since_epoch()) {
      settled = false;
    }
    stamps.push_back(stamp.text);
  }
  return StringTable::of([&](const StringTable::Add& add) {
    for (std::size_t i = 0; i < folders.size(); ++i) {
      add(folders[i].path, {});
      add(stamps[i], {});
    }
  });
}

/// False if there is no such entry, or a folder has changed.
bool take_cached(const CacheEntry& entry, const std::string& root,
                 const std::vector<std::string>& classes, std::vector<Walked>& walked) {
  try {
    Buffer bytes = entry.load("").value_or(Buffer());
    for (Walked& one : walked) {
      one.folders = StringTable::take(bytes);
      one.files.names = StringTable::take(bytes);
    }
  } catch (const Malformed&) {
    return false;
  }
  std::atomic<bool> fresh = true;
  for_each_in_parallel(classes.size(), scan_threads(root), [&](std::size_t number) {
    const StringTable& folders = walked[number].folders;
    const std::string top = join_path(root, classes[number]);
    for (std::size_t i = 0; i + 1 < folders.size() && fresh; i += 2) {
      check_cancelled();
      if (Stamp(join_path(top, folders[i])).text != folders[i + 1]) {
        fresh = false;
      }
    }
  });
  return fresh;
}

std::string place_of(std::string_view root, const std::vector<std::string>& classes,
                     bool images_only) {
  Digest digest;
  digest.add(root).add(images_only ? 1 : 0);
  for (const std::string& name : classes) {
    digest.add(name);
  }
  return digest.hex();
}

}  // namespace

ClassListing list_classes(const std::string& root, const std::vector<std::string>& classes,
                          bool images_only) {
  const bool cacheable = stamps_can_be_trusted(root);
  const std::string place = place_of(canonical_path(root), classes, images_only);
  const CacheEntry entry({"classes-1", place});
  std::vector<Walked> walked(classes.size());
  bool kept = cacheable && take_cached(entry, root, classes, walked);
  if (!kept) {
    walked.assign(classes.size(), {});
    const Clock::time_point start = Clock::now();
    std::atomic<bool> settled = cacheable;
    for_each_in_parallel(classes.size(), scan_threads(root), [&](std::size_t i) {
      const std::string top = join_path(root, classes[i]);
      const std::vector<Folder> folders = walk_if_there(top);
      walked[i] = {cacheable ? stamps_of(top, folders, start, settled) : StringTable(),
                   files_of(folders, images_only)};
    });
    std::vector<std::string_view> parts;
    std::size_t files = 0;
    for (const Walked& one : walked) {
      parts.insert(parts.end(), {one.folders.bytes(), one.files.names.bytes()});
      files += one.files.names.size();
    }
    const bool worthwhile = files >= kFewFiles || Clock::now() - start >= kSlowScan;
    kept = settled && worthwhile && entry.store("", parts);
  }
  ClassListing listing;
  Digest state;
  for (Walked& one : walked) {
    state.add(one.folders.bytes());
    listing.classes.push_back(std::move(one.files));
  }
  if (kept) {
    listing.place = place;
    listing.state = state.hex();
  }
  return listing;
}

ClassListing list_classes(const FolderInArchive& root, const std::vector<std::string>& classes,
                          bool images_only) {
  const ArchiveListing& archive = *root.archive;
  ClassListing listing;
  std::vector<std::string_view> names;
  for (const std::string& name : classes) {
    check_cancelled();
    const std::string top = join_path(root.folder, name);
    names.clear();
    bool deep = false;
    for (auto [at, end] = archive.under(top); at < end; ++at) {
      const std::string_view inside = archive.names()[at].substr(top.size() + 1);
      if (!is_hidden(inside) && (!images_only || has_image_extension(inside))) {
        names.push_back(inside);
        deep = deep || inside.find('/') != std::string_view::npos;
      }
    }
    if (deep) {
      std::ranges::sort(names, {}, [](std::string_view path) {
        const std::size_t base = path.rfind('/') + 1;
        return std::pair(path.substr(0, base == 0 ? 0 : base - 1), path.substr(base));
      });
    }
    listing.classes.push_back({StringTable::of([&](const StringTable::Add& add) {
      for (const std::string_view path : names) {
        add(path, {});
      }
    })});
  }
  if (!archive.fingerprint().empty()) {
    listing.place =
        place_of(canonical_path(archive.path()) + "/" + root.folder, classes, images_only);
    listing.state = archive.fingerprint();
  }
  return listing;
}

}  // namespace hr
