#include "datapipes/datasets/contents.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "base/cancellation.h"
#include "datapipes/formats/file_names.h"
#include "datapipes/formats/splits.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

constexpr auto kNoteStems = std::to_array<std::string_view>(
    {"readme",       "license",       "licence",      "copying",          "citation",
     "changelog",    "authors",       "notice",       "makefile",         "md5sums",
     "md5sum",       "sha1sums",      "sha256sums",   "sha512sums",       "checksums",
     "checksum",     "_success",      "_metadata",    "_common_metadata", "headrace",
     "dataset_info", "dataset_infos", "dataset_dict", "__renamed__"});
constexpr auto kNoteNames =
    std::to_array<std::string_view>({"state.json", "index.json", "features.json", "sizes.json",
                                     "_info.json", "meta.pkl", "classes.txt", "desktop.ini"});
constexpr auto kNoteEndings = std::to_array<std::string_view>(
    {".md", ".idx", ".index", ".md5", ".sha1", ".sha256", ".sha512", ".crc", ".lock", ".py", ".sh",
     ".ipynb", ".yaml", ".yml", ".log", ".cff", ".labels.txt", "_stats.json"});

/// Files of many samples.
constexpr auto kContainers = std::to_array<std::string_view>(
    {"tar", "tgz", "zip", "7z", "parquet", "arrow", "feather", "tfrecord", "tfrecords", "tfrec",
     "mds", "jsonl", "ndjson", "csv", "tsv", "bin", "tokens"});

bool is_note(std::string_view file) {
  const std::string name = lower_case(file);
  const std::string_view stem = std::string_view(name).substr(0, name.find('.'));
  return !is_media_name(name) &&
         (std::ranges::count(kNoteStems, stem) > 0 || std::ranges::count(kNoteNames, name) > 0 ||
          std::ranges::any_of(kNoteEndings, [&](auto ending) { return name.ends_with(ending); }) ||
          (name.starts_with("cache-") && name.ends_with(".arrow")));
}

/// Whether it could be one sample, or one field.
bool is_small(std::string_view name) {
  const std::string extension = content_extension(name);
  // "train.tfrecord-00001-of-00002", "images.idx3-ubyte" and "part.001" are shards.
  return !extension.empty() && extension.find('-') == std::string::npos &&
         extension.find_first_not_of("0123456789") != std::string::npos &&
         std::ranges::count(kContainers, extension) == 0;
}

std::string_view stem_of(std::string_view name) {
  return name.substr(0, name.find('.'));
}

std::string without_digits(std::string_view text) {
  std::string rest(text);
  std::erase_if(rest, [](char c) { return c >= '0' && c <= '9'; });
  return rest;
}

constexpr std::size_t kMostMediaFields = 16;

bool has_numbered_part(std::string_view fields) {
  return std::ranges::adjacent_find(fields, [](char first, char second) {
           return first == '.' && second >= '0' && second <= '9';
         }) != fields.end();
}

/// What the names in one folder show.
struct Survey {
  /// For each file, whether it is a medium, or has the stem of one, or is one of several fields.
  std::vector<bool> members;
  std::size_t media = 0;
  bool grouped = false;
  /// Whether all but its notes could be samples, in the folder of their class.
  bool documents = false;

  bool loose() const { return media > 0 || grouped; }
};

/// Whether the files from `first` to `end`, which share a stem and are no media, are its fields.
bool are_fields(const StringList& files, std::size_t first, std::size_t end) {
  std::set<std::string> fields;
  for (std::size_t i = first; i < end; ++i) {
    const std::string_view field = without_compression(files[i]).substr(stem_of(files[i]).size());
    if (!split_in(field).empty()) {
      return false;
    }
    if (is_small(files[i]) && !is_note(files[i])) {
      fields.insert(without_digits(field));
    }
  }
  return fields.size() > 1;
}

Survey survey(const Folder& folder) {
  const StringList& files = folder.files;
  Survey found{std::vector<bool>(files.size())};
  std::size_t groups = 0;
  // How many media are in groups with each list of fields.
  std::map<std::string, std::size_t> shapes;
  for (std::size_t first = 0, end = 0; first < files.size(); first = end) {
    std::size_t media = 0;
    for (end = first; end < files.size() && stem_of(files[end]) == stem_of(files[first]); ++end) {
      media += is_media_name(files[end]) ? 1 : 0;
    }
    const bool fields = media == 0 && end > first + 1 && are_fields(files, first, end);
    for (std::size_t i = first; i < end && (fields || media > 0); ++i) {
      found.members[i] = media == end - first || is_small(files[i]);
      found.grouped = found.grouped || (media > 0 && media < end - first && found.members[i] &&
                                        !is_media_name(files[i]));
    }
    groups += fields ? 1 : 0;
    found.media += media;
    if (media > 1 && media <= kMostMediaFields) {
      std::string shape;
      for (std::size_t i = first; i < end; ++i) {
        shape += files[i].substr(stem_of(files[i]).size());
      }
      // "cat.1.jpg" and "cat.2.jpg" are numbered, as fields are not.
      shapes[shape] += has_numbered_part(shape) ? 0 : media;
    }
  }
  if (found.media == 0 && groups < 2) {
    found.members.assign(files.size(), false);
  }
  // "a.jpg" beside "a.png" is an accident, unless it is the rule.
  found.grouped =
      found.grouped || groups > 1 || std::ranges::any_of(shapes, [&](const auto& shape) {
        return 10 * shape.second >= 9 * found.media;
      });
  const std::string_view name = base_name(folder.path);
  found.documents = !found.loose() && !name.empty() && split_in(name).empty() &&
                    name.find('=') == std::string_view::npos;
  bool any = false;
  for (std::size_t i = 0; found.documents && i < files.size(); ++i) {
    if (!is_note(files[i])) {
      any = true;
      found.documents = is_small(files[i]) && content_extension(files[i]) != "json" &&
                        without_compression(files[i]) == files[i] &&
                        split_named(stem_of(files[i])).empty();
    }
  }
  found.documents = found.documents && any;
  return found;
}

/// Of a file and its compressed twin, as torchvision leaves them, the plain one is enough.
void drop_twins(std::vector<std::string>& sorted) {
  std::vector<std::string> kept;
  for (const std::string& path : sorted) {
    const std::string_view plain = without_compression(path);
    if (plain.size() == path.size() || !std::ranges::binary_search(sorted, plain, std::less<>())) {
      kept.push_back(path);
    }
  }
  sorted = std::move(kept);
}

}  // namespace

Contents sort_out(std::vector<Folder> folders, std::string_view format) {
  std::vector<Survey> surveys;
  for (const Folder& folder : folders) {
    check_cancelled();
    surveys.push_back(survey(folder));
  }
  const bool asked = format == "files" || format == "class_folders" || format == "image_folder";
  // A format that holds many samples in a file overrules what the names suggest.
  const bool refused = !asked && !format.empty();
  const bool any_loose = std::ranges::any_of(surveys, &Survey::loose);
  const bool documents =
      !refused && !any_loose && std::ranges::count(surveys, true, &Survey::documents) > 1;
  Contents contents;
  for (std::size_t i = 0; i < folders.size(); ++i) {
    const Survey& found = surveys[i];
    const bool all = (documents && found.documents) || (asked && !any_loose && !documents) ||
                     (format == "files" && found.loose()) || (found.grouped && found.media == 0);
    Folder loose{folders[i].path};
    for (std::size_t file = 0; file < folders[i].files.size(); ++file) {
      const std::string_view name = folders[i].files[file];
      const bool member = found.members[file] && (!refused || is_media_name(name));
      if (!member && is_note(name)) {
        contents.notes.push_back(join_path(loose.path, name));
      } else if (member || (all && !refused && (asked || is_small(name)))) {
        loose.files.push_back(name);
      } else {
        contents.data.push_back(join_path(loose.path, name));
      }
    }
    folders[i] = {};
    if (!loose.files.empty()) {
      contents.loose.push_back(std::move(loose));
      contents.grouped = contents.grouped || found.grouped;
    }
  }
  std::ranges::sort(contents.data);
  drop_twins(contents.data);
  return contents;
}

}  // namespace hr
