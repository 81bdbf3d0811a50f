#include "datapipes/datasets/layout.h"

#include <algorithm>
#include <cerrno>
#include <set>
#include <string_view>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "datapipes/datasets/recognition.h"
#include "datapipes/datasets/splitting.h"
#include "datapipes/datasets/trees.h"
#include "datapipes/formats/file_names.h"
#include "datapipes/formats/folders/archive_tree.h"
#include "datapipes/formats/splits.h"
#include "datapipes/formats/text/formats.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

using Paths = std::vector<std::string>;

Layout of_glob(const std::string& pattern, const OpenOptions& options) {
  Paths files;
  for (std::string& match : glob_paths(pattern)) {
    // To ask of each remote match would be a request for each.
    if ((is_url(match) && !extension_of(match).empty()) || !is_folder(match)) {
      files.push_back(std::move(match));
      continue;
    }
    for (const Folder& folder : walk(match, {.hidden = false})) {
      for (const std::string& name : folder.files) {
        files.push_back(join_path(join_path(match, folder.path), name));
      }
    }
  }
  if (files.empty()) {
    throw FileError(ENOENT, pattern);
  }
  return layout_of_files(pattern, std::move(files), options);
}

Layout of_archive(const std::string& path, const OpenOptions& options) {
  const std::string chosen =
      folder_of_split(path, subfolders_in_archive(path, options), options.split);
  return {.format = std::string(kImageFolder),
          .paths = {chosen.empty() ? path : join_path(path, chosen)},
          .split_chosen = true};
}

bool is_glob(const std::string& path) {
  return !is_http(path) && path.find_first_of("*?[") != std::string::npos && !path_exists(path);
}

/// Files that were named one by one are taken as they are, whatever their splits.
Layout of_named_files(Paths files, const std::string& origin, const OpenOptions& options) {
  const auto is_medium = [](const std::string& path) { return is_media_name(path); };
  if (options.format == kImageFolder && files.size() == 1) {
    return of_archive(files[0], options);
  }
  if (is_loose_format(options.format) ||
      (options.format.empty() && std::ranges::any_of(files, is_medium))) {
    return layout_of_files(origin, std::move(files), options);
  }
  return options.split.empty() ? Layout{.paths = std::move(files)}
                               : layout_of_split(std::move(files), origin, options);
}

/// One for each folder and glob, and one for each run of files between them.
std::vector<Layout> parts_of(const Paths& patterns, const OpenOptions& options) {
  std::vector<Layout> parts;
  Paths files;
  const auto end_run = [&] {
    if (!files.empty()) {
      parts.push_back(of_named_files(std::exchange(files, {}), patterns.front(), options));
    }
  };
  // Once one remote path has been a file, so are all those that end alike.
  std::set<std::string> remote_files;
  for (const std::string& pattern : patterns) {
    refuse_command(pattern);
    const bool literal = !is_url(pattern) && path_exists(pattern);
    for (std::string& path : literal ? Paths{pattern} : expand_braces(pattern)) {
      check_cancelled();
      // HTTP has no folders to ask about.
      const bool may_be_remote_folder =
          is_url(path) && extension_of(path).empty() && !remote_files.contains("");
      if (is_glob(path)) {
        end_run();
        parts.push_back(of_glob(path, options));
      } else if (std::optional<Layout> stored = may_be_remote_folder && is_http(path)
                                                    ? stored_layout(path, options)
                                                    : std::nullopt) {
        end_run();
        parts.push_back(std::move(*stored));
        // NOLINTNEXTLINE(bugprone-branch-clone): asked early here, since it saves requests
      } else if (may_be_remote_folder && is_folder_in_archive(path, options)) {
        end_run();
        parts.push_back(of_archive(path, options));
      } else if (is_url(path) ? !remote_files.contains(extension_of(path)) && is_folder(path)
                              : is_folder(path)) {
        end_run();
        parts.push_back(layout_of_folder(path, options));
      } else if (is_url(path) || is_pipe(path) || path_exists(path)) {
        remote_files.insert(extension_of(path));
        files.push_back(std::move(path));
      } else if (is_folder_in_archive(path, options)) {
        end_run();
        parts.push_back(of_archive(path, options));
      } else {
        throw FileError(ENOENT, path);
      }
    }
  }
  end_run();
  return parts;
}

Layout joined(std::vector<Layout> parts) {
  if (parts.size() == 1) {
    return std::move(parts.front());
  }
  Layout whole{.classes = parts.front().classes, .split_chosen = true};
  for (const Layout& part : parts) {
    if (is_loose_format(part.format)) {
      throw DataError(quote(part.paths[0]) +
                      " is a folder of loose files, which must be opened alone. Join datasets with "
                      "concat().");
    }
    if (!part.classes.empty() && !whole.classes.empty() && part.classes != whole.classes) {
      throw DataError(quote(part.manifest_folder) +
                      " has other classes than the folder before it.");
    }
    whole.paths.insert(whole.paths.end(), part.paths.begin(), part.paths.end());
    whole.split_chosen = whole.split_chosen && part.split_chosen;
  }
  return whole;
}

}  // namespace

Layout find_layout(const Paths& paths, const OpenOptions& options) {
  if (!options.format.empty() && !is_loose_format(options.format)) {
    format_named(options.format);
  }
  Layout layout = joined(parts_of(paths, options));
  if (layout.paths.empty() && layout.manifest == nullptr) {
    throw_no_split(paths.front(), options.split);
  }
  if (layout.format.empty()) {
    const bool told = options.format.empty();
    layout.format = told ? common_format(layout.paths, options).name : options.format;
    const std::string& first = layout.paths.front();
    if (is_pipe(first)) {
      const Buffer head = head_of_content(File::at(first), kHeadBytes);
      layout.head = head_of_content(File::at(first), head_needed_by(layout.format, head.view()));
    }
    if (told && is_table(layout.format) && is_manifest({layout.paths, options, {}, layout.head})) {
      layout.format = "manifest";
    }
    if (told && layout.format == "webdataset" && layout.paths.size() == 1 &&
        is_image_archive(first, options)) {
      OpenOptions rest = options;
      rest.split = layout.split_chosen ? "" : options.split;
      return of_archive(first, rest);
    }
  }
  // These may have their splits inside.
  const bool inner =
      is_table(layout.format) || layout.format == "manifest" || layout.format == "npz";
  if (!options.split.empty() && !layout.split_chosen && !inner) {
    throw_no_split(paths.front(), options.split);
  }
  return layout;
}

}  // namespace hr
