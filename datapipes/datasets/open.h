/// Datasets that are recognised by their content.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "datapipes/formats/options.h"
#include "datapipes/pipe.h"

namespace hr::datasets {

/// A pipe of dicts of raw fields, and what was found out about it.
class Dataset : public Pipe {
 public:
  Dataset(const Pipe& samples, std::string format, std::vector<std::string> paths,
          std::map<std::string, std::int64_t> class_to_idx);

  /// What `OpenOptions::format` would call it: "webdataset", "image_folder", "jsonl".
  const std::string& format() const { return format_; }

  /// The files that it reads; or the one folder or archive that its loose files lie in.
  const std::vector<std::string>& paths() const { return paths_; }

  /// Empty unless its labels have names.
  const std::map<std::string, std::int64_t>& class_to_idx() const { return class_to_idx_; }

  /// In the order of their labels.
  std::vector<std::string> classes() const;

 private:
  std::string format_;
  std::vector<std::string> paths_;
  std::map<std::string, std::int64_t> class_to_idx_;
};

/// A path may be a file, a folder, a glob, a brace range, a URL, or "-" for stdin. Throws
/// DataError, with what it looked for, if it cannot tell the format or would have to mix splits.
Dataset open(const Strings& paths, const OpenOptions& options = {});

}  // namespace hr::datasets
