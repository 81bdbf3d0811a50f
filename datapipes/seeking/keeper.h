/// Finds the seek table of an image wherever it is kept, and keeps what decoding learns.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "datapipes/seeking/entry.h"

namespace hr {
struct File;
}

namespace hr::seeking {

class SeekFile;
class SeekMemory;

/// For one decode, on one thread.
class Keeper final : public image::SeekKeeper {
 public:
  /// `bytes` must outlive it. `file` is where they came from, or null. With `again`, the thread
  /// decodes the same bytes just before or after, and hands the table on whatever the budget.
  Keeper(std::span<const std::uint8_t> bytes, const File* file, bool again);

  /// False if there is nowhere to look, and nowhere to put what is learned.
  bool is_useful() const { return again_ || memory_ != nullptr || index_ != nullptr; }

  void recall(image::SeekTable& table) override;
  void remember(const image::SeekTable& table) override;

 private:
  std::span<const std::uint8_t> bytes_;
  bool again_;
  std::shared_ptr<SeekMemory> memory_;
  std::shared_ptr<const SeekFile> index_;
  ContentKey key_;
};

/// Call it where work on images is described, so that workers which are forked later share what
/// they learn, with each other and with those of later epochs.
void prepare_to_learn();

}  // namespace hr::seeking
