#include "datapipes/datasets/recognition.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <exception>
#include <map>
#include <optional>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "datapipes/formats/file_names.h"
#include "datapipes/formats/records/formats.h"
#include "datapipes/formats/text/coco.h"
#include "datapipes/formats/text/formats.h"
#include "datapipes/formats/webdataset/format.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

/// The first that recognises a file has it: an npz is a zip, and an MDS index is JSON.
constexpr std::array kFormats = {
    &kTfRecordFormat, &kMdsFormat, &kParquetFormat,    &kArrowFormat,    &kNpyFormat,
    &kNpzFormat,      &kIdxFormat, &kWebDatasetFormat, &kTokensFormat,   &kCocoFormat,
    &kJsonlFormat,    &kCsvFormat, &kTsvFormat,        &kManifestFormat, &kTextFormat};

/// What a download that went wrong leaves under the name of the data.
void refuse_stand_in(const std::string& path, std::string_view head) {
  if (head.starts_with("version https://git-lfs.")) {
    throw DataError(quote(path) + " is a Git LFS pointer, not the data. Run `git lfs pull`.");
  }
  const std::string start = lower_case(head.substr(0, 14));
  const std::string extension = content_extension(path);
  if ((start == "<!doctype html" || start.starts_with("<html")) &&
      (!extension.empty() || is_http(path)) && extension != "txt" && extension != "html") {
    throw DataError(quote(path) + " is a web page, not the data. Download it again.");
  }
}

struct Verdict {
  const Format* format = nullptr;
  /// An empty file says nothing about the others.
  bool empty = false;
  /// Of a file that has no format, to show.
  std::string start = {};
};

Verdict look_at(const std::string& path, const OpenOptions& options) {
  const File file = File::at(path);
  Buffer head;
  std::exception_ptr damage;
  try {
    head = head_of_content(file, kHeadBytes);
  } catch (const NetworkError&) {
    throw;
  } catch (const DataError&) {
    // Tokens may start like gzip by chance, and a ruined shard is known by its name.
    damage = std::current_exception();
    head = head_of(file, kHeadBytes);
  }
  refuse_stand_in(path, head.view());
  const std::string name(without_query(path));
  if (!options.dtype.empty() && !kNpyFormat.recognises(name, head.view())) {
    return {&kTokensFormat};
  }
  for (const Format* format : kFormats) {
    if (format->recognises(name, head.view())) {
      return {format, head.empty()};
    }
  }
  if (damage && (content_extension(name) == "tar" || extension_of(name) == "tgz")) {
    return {&kWebDatasetFormat};
  }
  if (damage) {
    std::rethrow_exception(damage);
  }
  return {nullptr, head.empty(), std::string(head.view().substr(0, 24))};
}

/// Looks at few files, since there may be thousands, and each may be a request.
class Prober {
 public:
  explicit Prober(const OpenOptions& options) : options_(options) {}

  Verdict operator()(const std::string& path) {
    std::string pattern(base_name(without_query(path)));
    std::erase_if(pattern, [](char c) { return c >= '0' && c <= '9'; });
    if (const auto known = by_pattern_.find(pattern); known != by_pattern_.end()) {
      return {known->second};
    }
    Run& run = by_extension_[content_extension(pattern)];
    if (run.length >= (is_url(path) ? 2 : 32)) {
      return {run.format};
    }
    check_cancelled();
    const Verdict verdict = look_at(path, options_);
    if (!verdict.empty) {
      by_pattern_.emplace(std::move(pattern), verdict.format);
      run = {verdict.format, run.format == verdict.format ? run.length + 1 : 1};
    }
    return verdict;
  }

 private:
  /// How many files in a row had one format.
  struct Run {
    const Format* format = nullptr;
    int length = 0;
  };

  const OpenOptions& options_;
  std::map<std::string, const Format*> by_pattern_;
  std::map<std::string, Run> by_extension_;
};

}  // namespace

bool is_loose_format(std::string_view name) {
  return name == kImageFolder || name == kClassFolders || name == kLooseFiles;
}

bool is_table(std::string_view format) {
  return format == "jsonl" || format == "csv" || format == "tsv";
}

const Format& format_named(std::string_view name) {
  std::string names;
  for (const Format* format : kFormats) {
    if (format->name == name) {
      return *format;
    }
    names += fmt::format("{}, ", format->name);
  }
  throw std::invalid_argument(fmt::format("format must be one of {}{}, {} and {}, not {}", names,
                                          kImageFolder, kClassFolders, kLooseFiles, quote(name)));
}

bool selects_columns(const Format& format) {
  return &format == &kParquetFormat || &format == &kArrowFormat || &format == &kNpyFormat ||
         &format == &kNpzFormat || &format == &kIdxFormat || &format == &kTokensFormat;
}

const Format* format_of(const std::string& path, const OpenOptions& options) {
  return look_at(path, options).format;
}

const Format& common_format(const std::vector<std::string>& paths, const OpenOptions& options) {
  Prober probe(options);
  const Format* common = nullptr;
  const Format* of_empty = nullptr;
  const std::string* first = nullptr;
  for (const std::string& path : paths) {
    const Verdict verdict = probe(path);
    if (verdict.empty) {
      of_empty = verdict.format;
    } else if (verdict.format == nullptr) {
      throw_unrecognised(
          quote(path) + " is of no known format (it starts with " + quote(verdict.start) + ")" +
          (paths.size() == 1 ? "" : ", and is not passed over unless format says what to take"));
    } else if (common == nullptr) {
      common = verdict.format;
      first = &path;
    } else if (common != verdict.format) {
      throw DataError(fmt::format(
          "{} is {}, but {} is {}. Choose with format='{}', or with a pattern.", quote(*first),
          common->name, quote(path), verdict.format->name, common->name));
    }
  }
  if (common == nullptr && of_empty == nullptr) {
    throw_unrecognised(quote(paths.front()) + " is empty");
  }
  return common != nullptr ? *common : *of_empty;
}

std::vector<std::string> files_of_format(std::vector<std::string> paths,
                                         const OpenOptions& options) {
  const Format* wanted = &format_named(options.format);
  const OpenOptions by_content;
  Prober probe(by_content);
  std::vector<std::string> kept;
  for (const std::string& path : paths) {
    const Format* format = probe(path).format;
    const bool table = format != nullptr && is_table(format->name);
    if (format == wanted || (table && wanted == &kManifestFormat)) {
      kept.push_back(path);
    }
  }
  return kept.empty() ? std::move(paths) : std::move(kept);
}

void throw_unrecognised(const std::string& problem) {
  throw DataError(
      problem +
      ". datasets.open looks for tar shards and other archives, TFRecord, MDS, Parquet, Arrow, "
      "npy, "
      "npz, IDX, tokens (.bin), COCO's JSON, JSONL or an array of JSON objects, CSV, TSV and text, "
      "plain or compressed; for one folder of images or other files per class; and for loose "
      "images and audio, or files that share their names. format= names one of them, and "
      "format='files' takes any file as a sample.");
}

}  // namespace hr
