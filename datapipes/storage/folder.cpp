#include "datapipes/storage/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <filesystem>
#include <memory>
#include <set>
#include <stdexcept>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/local_file.h"
#include "datapipes/storage/path.h"
#include "datapipes/storage/remote_folder.h"
#include "datapipes/storage/sorting.h"

namespace hr {
namespace {

using Identity = std::pair<dev_t, ino_t>;

struct stat status_at(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    throw FileError(errno, path);
  }
  return status;
}

Identity identity_of(const std::string& path) {
  const struct stat status = status_at(path);
  return {status.st_dev, status.st_ino};
}

std::set<Identity> folders_above(std::string path) {
  const Identity own = identity_of(path);
  std::set<Identity> above;
  struct stat status{};
  do {
    path += "/..";
  } while (::stat(path.c_str(), &status) == 0 &&
           above.emplace(status.st_dev, status.st_ino).second);
  above.erase(own);
  return above;
}

struct Listing {
  StringList files;
  std::vector<std::string> folders;
  std::vector<std::string> linked_folders;
};

void add_by_status(Listing& listing, int folder, const char* name) {
  struct stat status{};
  if (::fstatat(folder, name, &status, 0) != 0) {
    if (errno != ELOOP) {
      listing.files.push_back(name);
    }
  } else if (S_ISREG(status.st_mode)) {
    listing.files.push_back(name);
  } else if (S_ISDIR(status.st_mode)) {
    const bool real =
        ::fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
    (real ? listing.folders : listing.linked_folders).emplace_back(name);
  }
}

Listing list(const std::string& path, bool hidden) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), ::closedir);
  if (folder == nullptr) {
    throw FileError(errno, path);
  }
  Listing listing;
  for (std::size_t count = 0;; ++count) {
    if (count % 256 == 0) {
      check_cancelled();
    }
    errno = 0;
    const dirent* entry = ::readdir(folder.get());  // NOLINT(concurrency-mt-unsafe): not shared
    if (entry == nullptr) {
      break;
    }
    const std::string_view name = entry->d_name;
    if (name == "." || name == ".." || (!hidden && name[0] == '.') || is_litter(name)) {
      continue;
    }
    if (entry->d_type == DT_REG) {
      listing.files.push_back(name);
    } else if (entry->d_type == DT_DIR) {
      listing.folders.emplace_back(name);
    } else {
      add_by_status(listing, ::dirfd(folder.get()), entry->d_name);
    }
  }
  if (errno != 0) {
    throw FileError(errno, path);
  }
  StringList sorted;
  sorted.reserve(listing.files.size(), listing.files.characters());
  for (const std::size_t i : sorted_order(listing.files)) {
    sorted.push_back(listing.files[i]);
  }
  listing.files = std::move(sorted);
  std::ranges::sort(listing.linked_folders);
  std::ranges::sort(listing.folders);
  return listing;
}

bool is_one_file(const std::string& path) {
  if (is_url(path)) {
    // HTTP can list nothing, so reading it will give the better error.
    return is_http(path) ? !without_query(path).ends_with('/') : is_remote_file(path);
  }
  struct stat status{};
  return is_pipe(path) || (::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode));
}

}  // namespace

std::vector<Folder> walk(const std::string& root, WalkOptions options) {
  if (is_url(root)) {
    return remote_walk(root, options);
  }
  std::set<Identity> seen = folders_above(root);
  std::vector<Folder> found;
  // Links wait at the back, so that a folder with two names is listed under its own.
  std::deque<std::string> waiting = {""};
  while (!waiting.empty()) {
    const std::string relative = std::move(waiting.front());
    waiting.pop_front();
    const std::string path = relative.empty() ? root : join_path(root, relative);
    const struct stat status = status_at(path);
    if (!seen.emplace(status.st_dev, status.st_ino).second) {
      continue;
    }
    Listing listing = list(path, options.hidden);
    found.push_back(
        {.path = relative, .files = std::move(listing.files), .version = version_of(status)});
    if (options.recursive) {
      for (const std::string& name : listing.folders) {
        waiting.push_front(join_path(relative, name));
      }
      for (const std::string& name : listing.linked_folders) {
        waiting.push_back(join_path(relative, name));
      }
    }
  }
  std::ranges::sort(found, {}, &Folder::path);
  return found;
}

std::vector<std::string> subfolders(const std::string& root) {
  if (is_url(root)) {
    return remote_subfolders(root);
  }
  Listing listing = list(root, false);
  std::set<Identity> above = folders_above(root);
  above.insert(identity_of(root));
  for (std::string& name : listing.linked_folders) {
    if (!above.contains(identity_of(join_path(root, name)))) {
      listing.folders.push_back(std::move(name));
    }
  }
  std::ranges::sort(listing.folders);
  return std::move(listing.folders);
}

std::vector<std::string> list_files(const std::string& root, const std::vector<std::string>& masks,
                                    WalkOptions options) {
  for (const std::string& mask : masks) {
    if (mask.find('/') != std::string::npos) {
      throw std::invalid_argument("the mask " + quote(mask) +
                                  " can match no file's name, since it has a '/'. Put the folder "
                                  "in the root, or list subfolders with the recursive option.");
    }
  }
  const auto wanted = [&](const std::string& name) {
    return masks.empty() || std::ranges::any_of(masks, [&](const std::string& mask) {
             return mask.empty() || ::fnmatch(mask.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
           });
  };
  std::vector<std::string> paths;
  if (is_one_file(root)) {
    if (wanted(std::string(base_name(root)))) {
      paths.push_back(root);
    }
    return paths;
  }
  for (const Folder& folder : walk(root, options)) {
    const std::string path = join_path(root, folder.path);
    for (const std::string& name : folder.files) {
      if (wanted(name)) {
        paths.push_back(join_path(path, name));
      }
    }
  }
  std::ranges::sort(paths);
  return paths;
}

std::vector<std::string> glob_paths(const std::string& pattern) {
  if (is_url(pattern)) {
    return remote_glob(pattern);
  }
  if (pattern == "-") {
    return {pattern};
  }
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> guard(&matches, ::globfree);
  const auto is_fatal = [](const char* /*path*/, int code) {
    return code != ENOENT && code != ENOTDIR ? 1 : 0;
  };
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only expanding "~" is unsafe, which is not asked for.
  const int status = ::glob(pattern.c_str(), GLOB_NOSORT | GLOB_NOESCAPE, is_fatal, &matches);
  if (status != 0 && status != GLOB_NOMATCH) {
    throw FileError(errno, pattern);
  }
  std::vector<std::string> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  std::ranges::sort(paths);
  return paths;
}

std::string absolute_path(const std::string& path) {
  if (is_url(path) || path == "-") {
    return path;
  }
  return (std::filesystem::current_path() / path).lexically_normal().string();
}

bool path_exists(const std::string& path) {
  if (is_url(path)) {
    return is_remote_file(path) || is_remote_folder(path);
  }
  struct stat status{};
  return path == "-" || ::stat(path.c_str(), &status) == 0;
}

void refuse_command(const std::string& path) {
  // The command is not repeated, since it may hold a token.
  if (path.starts_with("pipe:") && (is_url(path) || !path_exists(path))) {
    throw std::invalid_argument(
        "a source starts with 'pipe:', but headrace runs no commands. Give the URL itself, such as "
        "'s3://bucket/train-{000..127}.tar', or send the command's output to stdin and read '-'.");
  }
}

bool is_folder(const std::string& path) {
  if (is_url(path)) {
    return is_remote_folder(path);
  }
  struct stat status{};
  return path != "-" && ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace hr
