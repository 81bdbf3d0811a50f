/// What the random-access sources of this folder share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "datapipes/formats/format.h"

namespace hr {

/// Numbers the rows of several parts through.
class Starts {
 public:
  struct Spot {
    std::size_t part;
    std::uint64_t row;
  };

  /// Throws DataError if there would be more rows than an index can name.
  void add(std::uint64_t rows);

  std::uint64_t total() const { return ends_.empty() ? 0 : ends_.back(); }

  /// `index` is below `total()`.
  Spot find(std::uint64_t index) const;

 private:
  std::vector<std::uint64_t> ends_;
};

/// The rows of the files of a Source, one file after another.
class SourceRows : public MapPipe {
 public:
  std::string describe() const override { return source_.description; }
  std::string identity() const override;
  bool replayable() const override;
  std::uint64_t size() const override { return files_.total(); }
  std::string name(std::uint64_t index, Key epoch) const override;

 protected:
  explicit SourceRows(Source source);

  Source source_;
  /// A subclass adds each of the source's paths.
  Starts files_;
};

/// Where each of `wanted` stands in `names`, or every place if none is wanted. Throws a
/// std::invalid_argument that names `subject` for one that is missing.
std::vector<std::size_t> choose_columns(const std::vector<std::string>& names,
                                        const std::vector<std::string>& wanted,
                                        const std::string& subject);

/// "'a', 'b', 'c'", cut short where there are many.
std::string quoted_names(const std::vector<std::string>& names);

}  // namespace hr
