/// What `datasets::open` needs to know of each kind of dataset.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "datapipes/formats/options.h"
#include "datapipes/model/stage.h"

namespace hr {

/// Files of one format and one split, in the order in which they are read.
struct Source {
  std::vector<std::string> paths;
  OpenOptions options;
  /// For the stage's `describe`.
  std::string description;
  /// If the first path is a pipe, the start of its content: another process cannot read it again.
  Buffer head = {};
};

/// For a stage whose labels have names.
class HasClasses {
 public:
  virtual ~HasClasses() = default;
  virtual std::map<std::string, std::int64_t> class_to_idx() const = 0;
};

/// How much of a file `Format::recognises` is shown.
inline constexpr std::size_t kHeadBytes = std::size_t{64} << 10;

struct Format {
  /// What `format=` calls it.
  std::string_view name;

  /// Whether a file is of this format. `head` is its first 64 KiB, decompressed, or all of it.
  bool (*recognises)(const std::string& path, std::string_view head);

  /// A pipe of dicts: a MapPipe wherever the files allow it. It may leave out the fields that are
  /// not among `options.columns`; the caller selects and orders them in any case.
  StagePtr (*open)(const Source& source);
};

}  // namespace hr
