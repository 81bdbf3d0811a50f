/// Finds the samples of an archive whose members may lie apart.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "datapipes/storage/string_list.h"

namespace hr {

// Note [Runs and samples]
// A run is neighbouring members with one key, which is what WebDataset calls a sample. A run whose
// key came before in the same archive is the rest of that sample, unless it has exactly the same
// fields: then it is another sample, as where tars that each count from 0 were joined. A sample
// stands where its first run does.

/// Is given every run of an archive. Its memory grows with their number.
class Joiner {
 public:
  /// The number of the sample that the next run belongs in. `fields` is a sum of `field_hash`.
  std::size_t add_run(std::string_view key, std::uint64_t fields);

  /// The key of each sample.
  const StringList& keys() const { return keys_; }

 private:
  std::size_t& slot_of(std::string_view key);

  StringList keys_;
  std::vector<std::uint64_t> fields_;
  /// An open hash table of one more than the number of the last sample with each key.
  std::vector<std::size_t> slots_;
};

/// Notices a run that is the rest of an earlier sample, in at most 2 MiB. It remembers every run of
/// the first 65,536, and a changing selection after that.
class ApartDetector {
 public:
  bool is_apart(std::string_view key, std::uint64_t fields);

  /// For the start of an archive.
  void clear();

 private:
  struct Slot {
    std::uint64_t key = 0;
    std::uint64_t fields = 0;
  };

  Slot& slot_of(std::uint64_t key);

  std::vector<Slot> slots_;
  std::size_t used_ = 0;
};

}  // namespace hr
