#include "datapipes/datasets/splitting.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "datapipes/formats/splits.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

using Splits = std::set<std::string>;

/// The last part of a folder's path, however many slashes follow it.
std::string_view folder_name(std::string_view path) {
  return base_name(path.substr(0, path.find_last_not_of('/') + 1));
}

/// The "unsupervised" of "data/unsupervised-00000-of-00002.parquet", or "".
std::string series_of(std::string_view path) {
  const std::string_view name = base_name(path);
  const std::size_t of = name.find("-of-");
  const std::string_view before = name.substr(0, of == std::string_view::npos ? 0 : of);
  const std::size_t end = before.find_last_not_of("0123456789");
  return end == std::string_view::npos || end + 1 == before.size()
             ? ""
             : lower_case(name.substr(0, end));
}

/// What `path` calls its split, or "". Hugging Face's may have any name.
std::string spelling_in(std::string_view path) {
  const std::string series = series_of(path);
  const std::string word = split_word_in(path);
  return word.empty() || !split_word_in(series).empty() ? series : word;
}

/// Whether a folder on `path`, or its file, is named `split`.
bool has_part(std::string_view path, const std::string& split) {
  const std::string whole = "/" + lower_case(path);
  return whole.find("/" + split + "/") != std::string::npos ||
         whole.find("/" + split + ".") != std::string::npos;
}

void refuse_several(const std::vector<std::string>& paths, std::size_t shared,
                    const std::string& origin) {
  Splits spellings;
  Splits meanings;
  const std::string* unnamed = nullptr;
  for (const std::string& path : paths) {
    const std::string spelling = spelling_in(std::string_view(path).substr(shared));
    if (spelling.empty()) {
      unnamed = &path;
    } else if (spellings.insert(spelling).second) {
      meanings.insert(split_in(spelling).empty() ? spelling : split_in(spelling));
    }
  }
  if (spellings.size() > 1) {
    throw_mixed_splits(origin, meanings.size() == spellings.size() ? meanings : spellings);
  }
  if (unnamed != nullptr && !meanings.empty() && !split_named(*meanings.begin()).empty()) {
    throw DataError(
        fmt::format("{} holds the split {} and other data, such as {}. Choose with split='{}', "
                    "or list the files that belong together.",
                    quote(origin), *meanings.begin(), quote(*unnamed), *meanings.begin()));
  }
}

}  // namespace

std::size_t shared_folder(const std::vector<std::string>& paths) {
  if (paths.empty()) {
    return 0;
  }
  const auto [low, high] = std::ranges::minmax_element(paths);
  const auto common =
      static_cast<std::size_t>(std::ranges::mismatch(*low, *high).in1 - low->begin());
  return without_query(*low).substr(0, common).rfind('/') + 1;
}

std::optional<std::vector<std::string>> files_of_split(const std::vector<std::string>& paths,
                                                       const std::string& origin,
                                                       const std::string& split) {
  // The folders that they share say nothing about how they differ.
  const std::size_t shared = shared_folder(paths);
  if (split.empty() || paths.empty()) {
    refuse_several(paths, shared, origin);
    return std::nullopt;
  }
  const std::string wanted = lower_case(split);
  std::vector<std::string> spelt;
  std::vector<std::string> meant;
  bool named = false;
  for (const std::string& path : paths) {
    const std::string_view name = without_query(path).substr(shared);
    const std::string meaning = split_in(name);
    named = named || !meaning.empty();
    if (spelling_in(name) == wanted || (meaning.empty() && has_part(name, wanted))) {
      spelt.push_back(path);
    } else if (!meaning.empty() && same_split(meaning, wanted)) {
      meant.push_back(path);
    }
  }
  if (!spelt.empty()) {
    return spelt;
  }
  if (named) {
    refuse_several(meant, shared, origin);
    return meant;
  }
  const std::string_view folder = folder_name(std::string_view(paths.front()).substr(0, shared));
  if (same_split(folder, wanted) || same_split(split_in(folder), wanted)) {
    return paths;
  }
  return std::nullopt;
}

std::string folder_of_split(const std::string& root, const std::vector<std::string>& folders,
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
      const std::string named = name == split && split_in(name).empty() ? name : split_in(name);
      if (!named.empty() && (all_splits || name == split || words_in(name).size() == 1)) {
        splits.insert(named);
        if (split.empty() || name == split || same_split(named, split)) {
          chosen.insert(folder.substr(0, end));
          classes_inside = classes_inside && end < folder.size();
        }
        break;
      }
      start = end + 1;
    }
  }
  if (split.empty()) {
    if (splits.size() > 1) {
      throw_mixed_splits(root, splits);
    }
    return chosen.size() == 1 && all_splits ? *chosen.begin() : "";
  }
  // In the split's own folder, "train" with images directly inside is a class, as in CIFAR-100.
  const bool own =
      same_split(folder_name(root), split) || same_split(split_in(folder_name(root)), split);
  if (own && (chosen.empty() || (splits.size() == 1 && !all_splits && !classes_inside))) {
    return "";
  }
  if (chosen.empty()) {
    throw_no_split(root, split);
  }
  if (chosen.size() > 1 && !chosen.contains(split)) {
    throw DataError(fmt::format("{} has several folders of the split {}: {} and {}. Open one.",
                                quote(root), quote(split), quote(*chosen.begin()),
                                quote(*chosen.rbegin())));
  }
  return chosen.size() > 1 ? split : *chosen.begin();
}

}  // namespace hr
