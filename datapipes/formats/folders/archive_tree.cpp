#include "datapipes/formats/folders/archive_tree.h"

#include <algorithm>
#include <cerrno>
#include <unordered_map>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/formats/archives/archive.h"
#include "datapipes/formats/folders/image_names.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

ArchiveOptions reading(const OpenOptions& options) {
  return {.encoding = options.encoding, .allow_missing_end = options.allow_missing_end};
}

/// The only folder in `folder`, if that holds more folders and no image, and so is not a class.
std::optional<std::string> wrapper_in(const ArchiveListing& archive, const std::string& folder) {
  const std::vector<std::string> names = archive.subfolders(folder);
  if (names.size() != 1) {
    return std::nullopt;
  }
  std::string only = join_path(folder, names[0]);
  const std::size_t classes = archive.subfolders(only).size();
  std::size_t images = 0;
  const auto [first, end] = archive.under(only);
  for (std::size_t at = first; at < end;) {
    const std::string_view name = archive.names()[at];
    const std::size_t slash = name.find('/', only.size() + 1);
    images += slash == std::string_view::npos && has_image_extension(name) ? 1 : 0;
    at = slash == std::string_view::npos ? at + 1 : archive.under(name.substr(0, slash)).second;
  }
  // A stray picture or two, such as a preview, may lie beside the classes.
  return images < classes ? std::optional(std::move(only)) : std::nullopt;
}

/// Tells names like "0001.jpg" and "0001.cls" from those like "cat.1.jpg" and "cat.2.jpg".
class Names {
 public:
  void add(std::string_view name) {
    ++names_;
    images_ += has_image_extension(name) ? 1 : 0;
    const std::size_t dot = name.find('.', name.rfind('/') + 1);
    if (dot != std::string_view::npos && dot + 1 < name.size() &&
        (name[dot + 1] < '0' || name[dot + 1] > '9')) {
      ++keys_[std::string(name.substr(0, dot))];
    }
  }

  /// Whether most of the names are in samples of a few files.
  bool is_paired() const {
    constexpr std::size_t kMostFields = 32;
    std::size_t paired = 0;
    for (const auto& [key, count] : keys_) {
      paired += count > 1 && count <= kMostFields ? count : 0;
    }
    return 2 * paired > names_;
  }

  bool is_mostly_images() const { return 2 * images_ > names_; }

 private:
  std::unordered_map<std::string, std::size_t> keys_;
  std::size_t names_ = 0;
  std::size_t images_ = 0;
};

constexpr std::size_t kFirstNames = 64;
constexpr std::size_t kNamesToJudge = 2000;

/// A look at the first names spares nearly every shard a listing.
bool may_be_image_archive(const std::string& path, const ArchiveOptions& options) {
  const File file = File::at(path);
  if (is_pipe(path) || (is_url(path) && !(can_seek(file) && head_of(file, 2).view() == "PK"))) {
    return false;
  }
  const std::unique_ptr<Archive> archive = open_archive(file, ArchiveKind::any, options);
  Names names;
  bool nested = false;
  for (std::size_t i = 0; i < kFirstNames && archive->in_place(); ++i) {
    const std::optional<File> member = archive->next();
    if (!member) {
      break;
    }
    const std::string_view name = member->name;
    names.add(name);
    nested = nested || extension_of(name) == "tar" ||
             name.find('/', name.starts_with("./") ? 2 : 0) != std::string_view::npos;
  }
  return nested && !names.is_paired();
}

}  // namespace

std::optional<FolderInArchive> folder_in_archive(const std::string& path,
                                                 const ArchiveOptions& options) {
  const std::optional<PathInArchive> parts = split_at_archive(path);
  if (!parts) {
    return std::nullopt;
  }
  const std::shared_ptr<const ArchiveListing> archive = ArchiveListing::of(parts->archive, options);
  for (std::string top;;) {
    check_cancelled();
    if (!parts->inside.empty()) {
      std::string folder = join_path(top, parts->inside);
      if (const auto [first, end] = archive->under(folder); first < end) {
        return FolderInArchive{archive, std::move(folder)};
      }
    }
    std::optional<std::string> wrapper = wrapper_in(*archive, top);
    if (!wrapper && !parts->inside.empty()) {
      throw FileError(ENOENT, public_name(path));
    }
    if (!wrapper) {
      return FolderInArchive{archive, std::move(top)};
    }
    top = std::move(*wrapper);
  }
}

bool is_image_archive(const std::string& path, const OpenOptions& options) {
  std::optional<FolderInArchive> root;
  try {
    if (!options.last_dot && may_be_image_archive(path, reading(options))) {
      root = folder_in_archive(path, reading(options));
    }
  } catch (const NetworkError&) {
    throw;
  } catch (const DataError&) {
    // Reading it as a shard reports that.
  }
  if (!root || root->archive->subfolders(root->folder).size() < 2) {
    return false;
  }
  // In sorted order a sample's members are neighbours, wherever they lie in the archive.
  const auto [first, end] = root->archive->under(root->folder);
  const std::size_t middle = first + (end - first - std::min(end - first, kNamesToJudge)) / 2;
  Names names;
  for (std::size_t at = middle; at < std::min(end, middle + kNamesToJudge); ++at) {
    if (const std::string_view name = root->archive->names()[at];
        name.find('/', root->folder.size() + 1) != std::string_view::npos) {
      names.add(name);
    }
  }
  return names.is_mostly_images() && !names.is_paired();
}

bool is_folder_in_archive(const std::string& path, const OpenOptions& options) {
  const std::optional<PathInArchive> parts = split_at_archive(path);
  try {
    return parts && !parts->inside.empty() && folder_in_archive(path, reading(options));
  } catch (const FileError& error) {
    if (error.code() != ENOENT) {
      throw;
    }
    return false;
  }
}

std::vector<std::string> subfolders_in_archive(const std::string& path,
                                               const OpenOptions& options) {
  const std::optional<FolderInArchive> root = folder_in_archive(path, reading(options));
  return root ? root->archive->subfolders(root->folder) : std::vector<std::string>();
}

}  // namespace hr
