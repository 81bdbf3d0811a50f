/// Where the messages of an Arrow IPC stream or file lie. Arrow itself would have to read a whole
/// stream to tell, and a batch is then decoded from its own few messages.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "datapipes/formats/records/region.h"

namespace hr {

bool starts_as_ipc(std::string_view head);

class IpcLayout {
 public:
  /// Throws DataError. A stream must have its end marker, unless `allow_missing_end`.
  static Buffer scan(const Region& region, bool allow_missing_end);

  /// From what `scan` returned.
  explicit IpcLayout(const Buffer& scanned);

  /// Of each batch.
  std::vector<std::int64_t> rows() const;

  struct Messages {
    /// The schema, the dictionaries that are in force, and the batch.
    std::vector<Buffer> all;
    /// What their compressed buffers claim to grow to.
    std::uint64_t unpacked_bytes = 0;
  };

  /// These throw DataError, or Unreadable.
  Buffer schema(const Region& region) const;
  Messages batch(const Region& region, std::size_t number) const;

  /// A scan is an array of these.
  struct Entry {
    enum class Kind : std::uint64_t { schema, footer, dictionary, delta, batch };

    Kind kind;
    std::uint64_t offset;
    std::uint64_t size;
    /// A batch's rows, or a dictionary's id.
    std::int64_t number;
  };

 private:
  struct Batch {
    Entry entry;
    std::size_t dictionaries_before;
  };

  Entry schema_{};
  std::vector<Entry> dictionaries_;
  std::size_t dictionary_ids_ = 0;
  std::vector<Batch> batches_;
};

}  // namespace hr
