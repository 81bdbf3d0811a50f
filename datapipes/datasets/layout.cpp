#include "datapipes/datasets/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <set>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/archives/archive.h"
#include "datapipes/formats/folders/image_folder.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

using Splits = std::set<std::string>;

constexpr const char* kLookedFor =
    "datasets.open looks for tar shards, plain or compressed, and for a folder that holds one "
    "folder of images per class.";

/// The usual name of the split that a word stands for, or "".
std::string split_named(std::string_view word) {
  if (word == "train" || word == "training") {
    return "train";
  }
  if (word == "val" || word == "valid" || word == "validation" || word == "eval" || word == "dev") {
    return "val";
  }
  return word == "test" || word == "testing" ? "test" : "";
}

std::vector<std::string> words_in(std::string_view text) {
  std::vector<std::string> words(1);
  for (const char c : lower_case(text)) {
    if (c >= 'a' && c <= 'z') {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

/// The split that the last such word in `path` names, or "".
std::string split_in(std::string_view path) {
  std::string split;
  for (const std::string& word : words_in(path)) {
    if (std::string named = split_named(word); !named.empty()) {
      split = std::move(named);
    }
  }
  return split;
}

/// The last part of a folder's path, however many slashes follow it.
std::string_view folder_name(std::string_view path) {
  return base_name(path.substr(0, path.find_last_not_of('/') + 1));
}

std::string wanted_split(const std::string& split) {
  std::string named = split_named(lower_case(split));
  if (named.empty() && !split.empty()) {
    throw std::invalid_argument("split must be 'train', 'val' or 'test', not " + quote(split));
  }
  return named;
}

[[noreturn]] void throw_mixed(const std::string& path, const Splits& splits) {
  throw DataError(
      fmt::format("{} holds the splits {}, which must not be mixed. Open one of them, "
                  "by its own path or with split='{}'.",
                  quote(path), fmt::join(splits, " and "), *splits.begin()));
}

/// Those of `paths`, all found at `origin`, that are in `split`.
std::vector<std::string> choose(std::vector<std::string> paths, const std::string& origin,
                                const std::string& split) {
  // The folders that they share say nothing about how they differ.
  const auto [low, high] = std::ranges::minmax(paths);
  const auto common = static_cast<std::size_t>(std::ranges::mismatch(low, high).in1 - low.begin());
  const std::size_t shared = std::string_view(low).substr(0, common).rfind('/') + 1;
  Splits splits;
  for (const std::string& path : paths) {
    splits.insert(split_in(path.substr(shared)));
  }
  const bool named = splits.size() > splits.count("");
  splits.erase("");
  if (split.empty()) {
    if (splits.size() > 1) {
      throw_mixed(origin, splits);
    }
    return paths;
  }
  std::erase_if(paths, [&](const std::string& path) {
    return split_in(named ? path.substr(shared) : folder_name(path.substr(0, shared))) != split;
  });
  return paths;
}

bool is_named_as_tar(std::string_view path) {
  const std::string extension = extension_of(path);
  const bool compressed =
      extension == "gz" || extension == "xz" || extension == "bz2" || extension == "zst";
  return extension == "tar" || extension == "tgz" ||
         (compressed && extension_of(path.substr(0, path.rfind('.'))) == "tar");
}

/// The name counts too, so that a ruined shard is reported rather than passed over.
bool is_shard(const std::string& path) {
  return is_named_as_tar(path) ||
         (!has_image_extension(path) && path_exists(path) && is_tar(File::at(path)));
}

struct Contents {
  std::vector<std::string> shards;
  /// Relative, and never the root itself.
  std::vector<std::string> image_folders;
};

Contents contents_of(const std::string& root) {
  Contents contents;
  for (const Folder& folder : walk(root, {.hidden = false})) {
    const bool images =
        !folder.path.empty() && std::ranges::any_of(folder.files, has_image_extension);
    if (images) {
      contents.image_folders.push_back(folder.path);
    }
    for (const std::string& name : folder.files) {
      // Each of a million images may have a caption beside it, and those are not opened.
      std::string path = join_path(join_path(root, folder.path), name);
      if (images ? is_named_as_tar(name) : is_shard(path)) {
        contents.shards.push_back(std::move(path));
      }
    }
  }
  std::ranges::sort(contents.shards);
  return contents;
}

/// The folder whose subfolders are the classes, or "" if `split` is not there.
std::string image_root(const std::string& root, const std::vector<std::string>& folders,
                       const std::string& split) {
  // "bullet_train" and "test_tube" are classes. So a folder is a split only if it is named nothing
  // else, or if all its neighbours are splits as well.
  const bool all_splits = std::ranges::all_of(folders, [](const std::string& folder) {
    return !split_in(folder.substr(0, folder.find('/'))).empty();
  });
  Splits splits;
  std::set<std::string> chosen;
  bool classes_inside = true;
  for (const std::string& folder : folders) {
    for (std::size_t start = 0; start < folder.size();) {
      const std::size_t end = std::min(folder.find('/', start), folder.size());
      const std::string name = folder.substr(start, end - start);
      const std::string named = split_in(name);
      if (!named.empty() && (all_splits || words_in(name).size() == 1)) {
        splits.insert(named);
        if (split.empty() || named == split) {
          chosen.insert(folder.substr(0, end));
          classes_inside = classes_inside && end < folder.size();
        }
        break;
      }
      start = end + 1;
    }
  }
  if (split.empty() && splits.size() > 1) {
    throw_mixed(root, splits);
  }
  // In the split's own folder, "train" with images directly inside is a class, as in CIFAR-100.
  const bool one_class = splits.size() == 1 && !all_splits && !classes_inside;
  if (!split.empty() && one_class && split_in(folder_name(root)) == split) {
    return root;
  }
  if (chosen.size() == 1 && (!split.empty() || (all_splits && classes_inside))) {
    return join_path(root, *chosen.begin());
  }
  if (!split.empty() && !chosen.empty()) {
    throw DataError(fmt::format("{} has several folders of the split {}: {} and {}. Open one.",
                                quote(root), split, quote(*chosen.begin()),
                                quote(*chosen.rbegin())));
  }
  return split.empty() || split_in(folder_name(root)) == split ? root : std::string();
}

/// What a folder holds, or the file itself.
Layout layout_at(const std::string& path, const std::string& split) {
  if (!is_folder(path)) {
    if (!path_exists(path)) {
      throw FileError(errno, path);
    }
    if (!is_shard(path) && !is_tar(File::at(path))) {
      throw DataError(fmt::format("{} is not a tar. {}", quote(path), kLookedFor));
    }
    return {{path}};
  }
  Contents contents = contents_of(path);
  if (contents.shards.empty() && contents.image_folders.empty()) {
    throw DataError(fmt::format("{} holds no dataset. {}", quote(path), kLookedFor));
  }
  if (!contents.shards.empty() && !contents.image_folders.empty()) {
    throw DataError(fmt::format(
        "{} holds both tar shards ({}) and folders of images ({}). Open the shards with a pattern "
        "such as '*.tar', or the images with ImageFolder.",
        quote(path), quote(contents.shards.front()), quote(contents.image_folders.front())));
  }
  if (contents.shards.empty()) {
    return {{}, image_root(path, contents.image_folders, split)};
  }
  return {std::move(contents.shards)};
}

}  // namespace

Layout find_layout(const std::vector<std::string>& paths, const std::string& split) {
  const std::string wanted = wanted_split(split);
  Layout whole;
  std::size_t places = 0;
  for (const std::string& pattern : paths) {
    for (const std::string& path :
         path_exists(pattern) ? std::vector{pattern} : expand_braces(pattern)) {
      const bool is_glob = path.find_first_of("*?[") != std::string::npos && !path_exists(path);
      const std::vector<std::string> matches = is_glob ? glob_paths(path) : std::vector{path};
      if (matches.empty()) {
        throw FileError(ENOENT, path);
      }
      std::vector<std::string> shards;
      for (const std::string& match : matches) {
        // A wide pattern also catches the notes and indexes that lie beside shards.
        if (is_glob && matches.size() > 1 && !is_folder(match) && !is_shard(match)) {
          continue;
        }
        const Layout part = layout_at(match, wanted);
        shards.insert(shards.end(), part.shards.begin(), part.shards.end());
        whole.image_folder = part.image_folder.empty() ? whole.image_folder : part.image_folder;
        ++places;
      }
      if (!shards.empty()) {
        shards = choose(std::move(shards), path, wanted);
        whole.shards.insert(whole.shards.end(), shards.begin(), shards.end());
      }
    }
  }
  const std::string origin = quote(paths.empty() ? "" : paths.front());
  if (!whole.image_folder.empty() && places > 1) {
    throw DataError(quote(whole.image_folder) + " is an image folder, which must be opened alone.");
  }
  if (whole.shards.empty() && whole.image_folder.empty()) {
    throw DataError(wanted.empty() ? fmt::format("{} holds no dataset. {}", origin, kLookedFor)
                                   : fmt::format("{} has no split {}.", origin, quote(split)));
  }
  return whole;
}

}  // namespace hr
