/// Gives each sample a key under which every reader finds it again, whole and alone.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "datapipes/writers/record.h"

namespace hr {

/// `key` with what would split a sample, hide it or leave the folder percent-encoded: "a.b" becomes
/// "a%2Eb", and "../x" "%2E%2E/x". A key that needs none of that stays.
std::string safe_key(std::string_view key);

/// The key of a sample that has none: "000000012".
std::string numbered_key(std::uint64_t number);

/// The keys that are in use. Two that only hash alike count as one, which costs a longer key.
class KeySet {
 public:
  /// False if it was there.
  bool insert(std::string_view key);

  /// A safe key for `record` that was not in use, and now is.
  std::string claim(const Record& record, std::uint64_t position);

 private:
  bool insert_hash(std::uint64_t hash);

  // Open addressing keeps a million keys in 16 MB. 0 is a free slot.
  std::vector<std::uint64_t> slots_;
  std::size_t count_ = 0;
};

}  // namespace hr
