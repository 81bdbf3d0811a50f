#include "datapipes/seeking/keeper.h"

#include "base/stage_clock.h"
#include "datapipes/seeking/seek_file.h"
#include "datapipes/seeking/seek_memory.h"

namespace hr::seeking {
namespace {

/// That of the thread's last image.
thread_local Entry entry;

}  // namespace

Keeper::Keeper(std::span<const std::uint8_t> bytes, const File* file, bool again)
    : bytes_(bytes),
      again_(again),
      memory_(SeekMemory::current()),
      index_(file == nullptr ? nullptr : SeekFile::find(*file)) {}

void Keeper::recall(image::SeekTable& table) {
  key_ = ContentKey::of(bytes_);
  if (again_ && unpack_entry(key_, entry, table)) {
    return;
  }
  entry.resize(entry_words(table));
  if (memory_ != nullptr && memory_->load(key_, entry) && unpack_entry(key_, entry, table)) {
    return;
  }
  if (index_ != nullptr) {
    const Timed timed(Activity::read);
    if (index_->load(key_, entry)) {
      unpack_entry(key_, entry, table);
    }
  }
}

void Keeper::remember(const image::SeekTable& table) {
  pack_entry(key_, table, entry);
  if (memory_ != nullptr) {
    memory_->store(entry);
  }
}

void prepare_to_learn() {
  SeekMemory::current();
}

}  // namespace hr::seeking
