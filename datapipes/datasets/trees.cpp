#include "datapipes/datasets/trees.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/datasets/contents.h"
#include "datapipes/datasets/recognition.h"
#include "datapipes/datasets/splitting.h"
#include "datapipes/formats/file_names.h"
#include "datapipes/formats/folders/image_folder.h"
#include "datapipes/formats/splits.h"
#include "datapipes/formats/text/formats.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

using Paths = std::vector<std::string>;

/// The files in a folder, or those that a pattern matches.
struct Tree {
  /// What the user called it.
  std::string origin;
  std::string root;
  std::vector<Folder> folders;
  /// Whether these are all the files in `root`.
  bool whole = true;
};

std::string inside(const std::string& root, std::string_view name) {
  return name.empty() ? root : join_path(root, name);
}

Paths inside(const std::string& root, Paths names) {
  for (std::string& name : names) {
    name = join_path(root, name);
  }
  return names;
}

Tree tree_of(const std::string& origin, const Paths& files) {
  const std::size_t shared = shared_folder(files);
  std::map<std::string_view, StringList> by_folder;
  for (const std::string& path : files) {
    const std::string_view name = std::string_view(path).substr(shared);
    by_folder[folder_of(name)].push_back(name.substr(name.rfind('/') + 1));
  }
  Tree tree{
      origin, std::string(folder_of(std::string_view(files.front()).substr(0, shared))), {}, false};
  for (auto& [folder, names] : by_folder) {
    tree.folders.push_back({std::string(folder), std::move(names)});
  }
  return tree;
}

/// Tells apart "train_1.jpg" and "test_1.jpg", where every name has such a word.
void keep_split_of_names(Folder& folder, const Tree& tree, const std::string& split) {
  Paths names;
  for (const std::string& name : folder.files) {
    if (split_in(name).empty()) {
      return;
    }
    names.push_back(name);
  }
  if (const std::optional<Paths> chosen = files_of_split(names, tree.origin, split)) {
    if (chosen->empty()) {
      throw_no_split(tree.origin, split);
    }
    folder.files = {};
    for (const std::string& name : *chosen) {
      folder.files.push_back(name);
    }
  }
}

Layout of_loose_files(const Tree& tree, Contents contents, const OpenOptions& options) {
  Paths folders;
  folders.reserve(contents.loose.size());
  for (const Folder& folder : contents.loose) {
    folders.push_back(folder.path);
  }
  const bool flat = folders == Paths{""};
  const bool by_name = flat && !split_in(contents.loose[0].files[0]).empty();
  if (by_name) {
    keep_split_of_names(contents.loose[0], tree, options.split);
  }
  const std::string chosen = by_name ? "" : folder_of_split(tree.root, folders, options.split);
  Layout layout{options.format, {inside(tree.root, chosen)}};
  layout.split_chosen = true;
  auto names = std::make_shared<StringList>();
  const bool classes_asked = options.format == kImageFolder || options.format == kClassFolders;
  std::string direct;
  bool nested = false;
  bool images = true;
  for (Folder& folder : contents.loose) {
    if (!chosen.empty() && folder.path != chosen && !folder.path.starts_with(chosen + "/")) {
      continue;
    }
    const std::string below =
        folder.path.substr(std::min(chosen.size() + (chosen.empty() ? 0 : 1), folder.path.size()));
    nested = nested || !below.empty();
    direct = below.empty() ? std::string(folder.files[0]) : direct;
    for (std::size_t i = 0; i < folder.files.size() && !(below.empty() && classes_asked); ++i) {
      if (has_image_extension(folder.files[i]) || options.format != kImageFolder) {
        images = images && has_image_extension(folder.files[i]);
        names->push_back(join_path(below, folder.files[i]));
      }
    }
    folder = {};
  }
  if (names->empty()) {
    throw DataError(quote(layout.paths[0]) + " has no folders of classes with such files in them.");
  }
  if (layout.format.empty() && nested && !direct.empty() && !contents.grouped) {
    throw DataError(fmt::format(
        "{} has both files of its own, such as {}, and folders of files. Give "
        "format='{}' if those are classes, or format='files' to take all without labels.",
        quote(layout.paths[0]), quote(direct), images ? kImageFolder : kClassFolders));
  }
  if (layout.format.empty()) {
    layout.format = contents.grouped || !nested ? kLooseFiles
                    : images                    ? kImageFolder
                                                : kClassFolders;
  }
  layout.ungrouped = options.format.empty() && !options.last_dot && !contents.grouped;
  if (layout.format != kImageFolder || !tree.whole) {
    layout.names = std::move(names);
  }
  return layout;
}

Layout of_stored(const std::string& folder, Manifest manifest, const OpenOptions& options) {
  if (manifest.format != "folder") {
    Layout layout = layout_of_split(shard_paths(folder, manifest), folder, options);
    layout.format = manifest.format;
    layout.classes = manifest.classes;
    if (layout.paths.size() == manifest.shards.size()) {
      layout.manifest = std::make_shared<Manifest>(std::move(manifest));
      layout.manifest_folder = folder;
    } else if (layout.paths.empty()) {
      throw_no_split(folder, options.split);
    }
    return layout;
  }
  folder_of_split(folder, {}, options.split);
  auto names = std::make_shared<StringList>();
  for (const Folder& part : walk(folder, {.hidden = false})) {
    for (const std::string& name : part.files) {
      if (const std::string path = join_path(part.path, name);
          path != kManifestName && !path.starts_with("__renamed__")) {
        names->push_back(path);
      }
    }
  }
  Layout layout{std::string(kLooseFiles), {folder}, std::move(names)};
  layout.classes = manifest.classes;
  layout.manifest = std::make_shared<Manifest>(std::move(manifest));
  layout.split_chosen = true;
  return layout;
}

/// The stored dataset in the tree, if one is all there is, or is the split that was asked for.
std::optional<Layout> stored_in(const Tree& tree, const OpenOptions& options) {
  Paths marks;
  Paths others;
  for (const Folder& folder : tree.folders) {
    const std::string path = inside(tree.root, folder.path);
    const auto is_mark = [](const std::string& name) {
      return name == kManifestName || name == kPartialName;
    };
    if (std::ranges::any_of(folder.files, is_mark)) {
      marks.push_back(join_path(path, kManifestName));
    } else if (!folder.files.empty() && !folder.path.empty()) {
      others.push_back(path);
    }
  }
  if (marks.empty()) {
    return std::nullopt;
  }
  const Layout chosen = layout_of_split(marks, tree.origin, options);
  for (const std::string& mark : chosen.paths) {
    const std::string folder(folder_of(mark));
    // Each is read, so that an unfinished one is refused.
    std::optional<Manifest> manifest = read_manifest(folder.empty() ? "." : folder);
    const bool alone =
        chosen.split_chosen || (sort_out({tree.folders.front()}, "").data.empty() &&
                                std::ranges::all_of(others, [&](const std::string& other) {
                                  return other.starts_with(folder + "/");
                                }));
    if (manifest && chosen.paths.size() == 1 && alone && (tree.whole || chosen.split_chosen)) {
      OpenOptions rest = options;
      rest.split = chosen.split_chosen ? "" : options.split;
      Layout layout = of_stored(folder, std::move(*manifest), rest);
      layout.split_chosen = layout.split_chosen || chosen.split_chosen;
      return layout;
    }
  }
  return std::nullopt;
}

/// MDS shards are read through their indexes, of which one may stand for all below it.
void take_mds_indexes(Contents& contents) {
  const auto is_shard = [](const std::string& path) { return content_extension(path) == "mds"; };
  Paths indexes = contents.notes;
  std::erase_if(indexes, [](const std::string& path) { return base_name(path) != "index.json"; });
  if (indexes.empty() || std::ranges::none_of(contents.data, [&](const std::string& path) {
        return is_shard(path) || is_shard(std::string(without_extension(path)));
      })) {
    return;
  }
  const bool splits =
      std::ranges::any_of(indexes, [](const std::string& path) { return !split_in(path).empty(); });
  if (std::ranges::count(indexes, "index.json") > 0) {
    std::erase_if(indexes,
                  [&](const std::string& path) { return (path == "index.json") == splits; });
  }
  std::erase_if(contents.data, [&](const std::string& path) {
    return is_shard(path) || is_shard(std::string(without_extension(path)));
  });
  contents.data.insert(contents.data.end(), indexes.begin(), indexes.end());
  std::ranges::sort(contents.data);
}

/// Whether a file that lies among loose ones says which of them are the samples.
bool lists_files(const Layout& layout, const OpenOptions& options) {
  const Format* format = format_of(layout.paths.front(), options);
  return format != nullptr && (format->name == "coco" ||
                               (is_table(format->name) && is_manifest({layout.paths, options})));
}

Layout of_tree(Tree tree, const OpenOptions& options) {
  if (std::optional<Layout> stored = stored_in(tree, options)) {
    return std::move(*stored);
  }
  const bool of_tokens = options.format.empty() && options.sequence_length > 0;
  Contents contents = sort_out(std::move(tree.folders), of_tokens ? "tokens" : options.format);
  take_mds_indexes(contents);
  if (contents.data.empty() && contents.loose.empty() && !tree.whole) {
    // The pattern was meant for these.
    contents.data = std::move(contents.notes);
  }
  if (!contents.data.empty() && !is_loose_format(options.format)) {
    Paths data = inside(tree.root, std::move(contents.data));
    Layout layout = layout_of_split(
        options.format.empty() ? std::move(data) : files_of_format(std::move(data), options),
        tree.origin, options);
    if (contents.loose.empty() || !options.format.empty() ||
        (!layout.paths.empty() && lists_files(layout, options))) {
      return layout;
    }
    if (!layout.paths.empty()) {
      const Folder& loose = contents.loose.front();
      throw DataError(fmt::format(
          "{} holds both loose files, such as {}, and {}, which does not list them. Open that by "
          "its own path or a pattern, or take the loose files with format='image_folder', "
          "'class_folders' or 'files'.",
          quote(tree.origin), quote(join_path(loose.path, loose.files[0])),
          quote(layout.paths.front())));
    }
  }
  if (contents.loose.empty() || !(options.format.empty() || is_loose_format(options.format))) {
    throw_unrecognised(quote(tree.origin) + " holds no dataset" +
                       (options.format.empty() ? "" : " of the format " + options.format));
  }
  return of_loose_files(tree, std::move(contents), options);
}

}  // namespace

Layout layout_of_split(Paths paths, const std::string& origin, const OpenOptions& options) {
  std::optional<Paths> chosen = files_of_split(paths, origin, options.split);
  return {.paths = chosen ? std::move(*chosen) : std::move(paths),
          .split_chosen = chosen.has_value()};
}

std::optional<Layout> stored_layout(const std::string& folder, const OpenOptions& options) {
  if (std::optional<Manifest> manifest = read_manifest(folder)) {
    const std::string format = manifest->format == "folder" ? "files" : manifest->format;
    if (options.format.empty() || options.format == format) {
      return of_stored(folder, std::move(*manifest), options);
    }
    throw DataError(fmt::format("{} is of the format {}, as its {} states, and not {}.",
                                quote(folder), format, kManifestName, options.format));
  }
  return std::nullopt;
}

Layout layout_of_folder(const std::string& folder, const OpenOptions& options) {
  std::optional<Layout> stored = stored_layout(folder, options);
  return stored ? std::move(*stored)
                : of_tree({folder, folder, walk(folder, {.hidden = false})}, options);
}

Layout layout_of_files(const std::string& origin, Paths files, const OpenOptions& options) {
  std::ranges::sort(files);
  return of_tree(tree_of(origin, files), options);
}

}  // namespace hr
