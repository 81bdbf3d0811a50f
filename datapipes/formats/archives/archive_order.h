/// Which archive comes next.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "datapipes/model/stage.h"
#include "datapipes/storage/file.h"

namespace hr {

/// The files of a cursor of `(path, stream)` pairs, permuted if the run has an `archive_order`.
class ArchiveOrder {
 public:
  /// `stage` names the reader in messages.
  ArchiveOrder(std::unique_ptr<Cursor> input, const Run& run, const char* stage);

  /// After an error it goes on with the next file, unless that was transient.
  std::optional<File> next();

  /// Whether `next` will not have to ask the input.
  bool has_more_at_hand() const { return done_ < window_.size(); }

  Value save() const;
  void restore(const Value& state);

 private:
  void fill_window();
  void advance();

  std::unique_ptr<Cursor> input_;
  Key epoch_;
  std::optional<Key> order_;
  const char* stage_;
  std::vector<Ticket> window_;
  Value window_start_;  // the input's state before it
  std::size_t window_bytes_ = 0;
  std::uint64_t windows_done_ = 0;
  std::uint64_t done_ = 0;  // of the window
  bool ended_ = false;
};

}  // namespace hr
