/// The folder that a dataset is written to. At every moment it holds a whole dataset, or says that
/// it does not.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "datapipes/writers/series.h"

namespace hr {

struct Job {
  /// All that shapes the output, by the name that a user knows it by. A run that goes on from
  /// another, and all the parts of one conversion, must agree on it. Empty for a job that cannot be
  /// resumed.
  std::map<std::string, std::string> settings;
  /// The folders under the root that each get a dataset. "" is the root itself.
  std::vector<std::string> splits = {""};
  std::uint64_t part = 0;
  std::uint64_t parts = 1;
  bool resume = false;
  bool overwrite = false;
  /// Only checks that the job could start.
  bool dry = false;
};

class Destination {
 public:
  /// Claims `root` for `job`. Throws an Error that says what is in the way.
  Destination(std::string root, Job job);

  /// Whether a resumed job has nothing left to do.
  bool is_whole() const { return whole_; }

  SeriesPlace place(std::size_t split) const;

 private:
  void begin();
  void go_on();

  std::string root_;
  Job job_;
  /// The root, or its staging folder.
  std::string target_;
  bool whole_ = false;
  UniqueFd lock_;
};

/// For each split, what all its parts did.
using Totals = std::map<std::string, Receipts>;

/// Writes the manifests, once every series of every part is finished, and so makes the dataset
/// whole. Throws an Error that names the parts that are not.
Totals join_parts(const std::string& root);

}  // namespace hr
