#include "datapipes/storage/remote_folder.h"

#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/url.h"
#include "datapipes/remote/backend.h"
#include "datapipes/storage/path.h"
#include "datapipes/storage/sorting.h"

namespace hr {
namespace {

using remote::Depth;
using Visit = std::function<void(storage::Entry)>;

constexpr const char* kWildcards = "*?[";

/// Whether it found anything.
bool list(const std::string& url, const std::string& stem, Depth depth, const Visit& visit) {
  bool found = false;
  remote::backend_of(url).list(join_path(url, ""), stem, depth, [&](storage::Entry entry) {
    found = true;
    visit(std::move(entry));
  });
  return found;
}

void list_existing(const std::string& url, Depth depth, const Visit& visit) {
  if (!list(url, "", depth, visit)) {
    throw FileError(is_remote_file(url) ? ENOTDIR : ENOENT, public_name(url));
  }
}

bool is_wanted(std::string_view name, bool hidden) {
  const bool dotted = name.starts_with('.') || name.find("/.") != std::string_view::npos;
  return (hidden || !dotted) && !is_litter(name);
}

void sort_files(Folder& folder) {
  const std::vector<std::size_t> order = sorted_order(folder.files);
  if (std::ranges::is_sorted(order)) {
    return;
  }
  Folder sorted{folder.path};
  for (const std::size_t i : order) {
    sorted.files.push_back(folder.files[i]);
    sorted.sizes.push_back(folder.sizes[i]);
    sorted.versions.push_back(folder.versions[i]);
  }
  folder = std::move(sorted);
}

}  // namespace

std::vector<Folder> remote_walk(const std::string& root, WalkOptions options) {
  std::map<std::string, Folder> folders = {{"", {}}};
  list_existing(
      root, options.recursive ? Depth::all : Depth::children, [&](const storage::Entry& entry) {
        const std::string_view name = entry.name;
        if (!is_wanted(name, options.hidden) || (!options.recursive && name.ends_with('/'))) {
          return;
        }
        // In "a//b", the folder is "a" and the file "/b", so that joining them gives the name
        // again.
        std::size_t end = name.rfind('/');
        end = end == std::string_view::npos ? 0 : name.find_last_not_of('/', end) + 1;
        Folder& folder = folders[std::string(name.substr(0, end))];
        if (!name.empty() && !name.ends_with('/')) {
          folder.files.push_back(name.substr(end == 0 ? 0 : end + 1));
          folder.sizes.push_back(entry.status.size);
          folder.versions.push_back(entry.status.version);
        }
      });
  // Going backwards meets the parents that are added, too.
  for (auto it = std::prev(folders.end()); it != folders.begin(); --it) {
    if (const std::size_t slash = it->first.rfind('/'); slash != std::string::npos) {
      folders.try_emplace(it->first.substr(0, slash));
    }
  }
  std::vector<Folder> found;
  found.reserve(folders.size());
  for (auto& [path, folder] : folders) {
    folder.path = path;
    sort_files(folder);
    found.push_back(std::move(folder));
  }
  return found;
}

std::vector<std::string> remote_subfolders(const std::string& root) {
  std::vector<std::string> names;
  list_existing(root, Depth::children, [&names](storage::Entry entry) {
    if (entry.name.size() > 1 && entry.name.ends_with('/') && is_wanted(entry.name, false)) {
      entry.name.pop_back();
      names.push_back(std::move(entry.name));
    }
  });
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

std::vector<std::string> remote_glob(const std::string& pattern) {
  const std::string_view path = without_query(pattern);
  const std::size_t wild =
      path.find_first_of(kWildcards, path.find('/', scheme_of(path).size() + 3));
  if (wild == std::string_view::npos) {
    return path_exists(pattern) ? std::vector{pattern} : std::vector<std::string>();
  }
  std::size_t start = path.rfind('/', wild) + 1;
  std::vector<std::string> matches = {pattern.substr(0, start)};
  while (start < path.size()) {
    const std::size_t end = std::min(path.find('/', start), path.size());
    const std::string part = pattern.substr(start, end - start);
    const bool only_folders = end < path.size();
    for (const std::string& folder : std::exchange(matches, {})) {
      list(folder, part.substr(0, part.find_first_of(kWildcards)), Depth::children,
           [&](const storage::Entry& entry) {
             const bool is_folder = entry.name.ends_with('/');
             const std::string name = entry.name.substr(0, entry.name.size() - (is_folder ? 1 : 0));
             if (!name.empty() && (is_folder || !only_folders) &&
                 ::fnmatch(part.c_str(), name.c_str(), FNM_NOESCAPE | FNM_PERIOD) == 0) {
               matches.push_back(folder + name + (only_folders ? "/" : ""));
             }
           });
    }
    start = end + 1;
  }
  std::ranges::sort(matches);
  matches.erase(std::ranges::unique(matches).begin(), matches.end());
  return matches;
}

bool is_remote_file(const std::string& url) {
  try {
    remote::backend_of(url).status(url);
    return true;
  } catch (const FileError&) {
    return false;
  } catch (const remote::Refused&) {
    return false;
  }
}

bool is_remote_folder(const std::string& url) {
  try {
    return list(url, "", Depth::any, [](const storage::Entry& /*entry*/) {});
  } catch (const FileError&) {
    return false;
  } catch (const remote::Refused&) {
    // It may be a file that can be read, unless it is written as a folder.
    if (url.ends_with('/') || url.find('/', scheme_of(url).size() + 3) == std::string::npos) {
      throw;
    }
    return false;
  }
}

}  // namespace hr
