#include "datapipes/formats/text/range_reader.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <utility>
#include <vector>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/storage/access.h"

namespace hr {

/// Nobody waits for a slot, so one that was taken at a fork is only lost to the child.
struct alignas(64) RangeReader::Slot {
  static constexpr std::size_t kBytes = std::size_t{64} << 10;

  bool take() { return !taken.exchange(true, std::memory_order_acquire); }
  void give_back() { taken.store(false, std::memory_order_release); }

  std::string_view read(const RangeReader& source, std::uint64_t offset, std::size_t length) {
    if (owner != source.id_) {
      owner = 0;
      size = 0;
      reader.emplace(source.open());
      owner = source.id_;
    }
    if (offset < start || offset + length > start + size) {
      // Reading ahead pays only if this range follows the last.
      const bool follows = size > 0 && offset >= start && offset <= start + size + kBytes / 16;
      block.resize(kBytes);
      start = offset;
      size = 0;
      size = reader->read_at(offset, std::span(block).first(follows ? kBytes : length));
    }
    return {reinterpret_cast<const char*>(block.data()) + (offset - start), length};
  }

  std::atomic<bool> taken = false;
  /// The id of the RangeReader whose file is open.
  std::atomic<std::uint64_t> owner = 0;
  std::optional<FileReader> reader;
  /// The file's `size` bytes from `start`.
  std::vector<std::uint8_t> block;
  std::uint64_t start = 0;
  std::size_t size = 0;
};

namespace {

using Slots = std::array<RangeReader::Slot, 64>;

Slots& slots() {
  // Never destroyed, since threads may still be reading at exit.
  static Slots& all = *new Slots();
  return all;
}

std::atomic<std::uint64_t> readers_made = 0;
std::atomic<std::uint64_t> threads_seen = 0;

/// A change that moves any row moves the last ones too.
std::uint64_t digest_of_ends(const FileReader& reader) {
  const std::size_t length = std::min<std::uint64_t>(reader.size(), 4096);
  const auto [ends, data] = Buffer::allocate(2 * length);
  reader.read_at(0, std::span(data, length));
  reader.read_at(reader.size() - length, std::span(data + length, length));
  return Digest().add(ends.view()).bits();
}

}  // namespace

RangeReader::Lease::Lease(const RangeReader& reader, std::uint64_t offset, std::uint64_t length) {
  const File& file = reader.file_;
  if (file.path.empty()) {
    text_ = file.carried.view().substr(offset, length);
    return;
  }
  thread_local const std::uint64_t thread = threads_seen++;
  Slot& slot = slots()[(reader.id_ + 7 * thread) % slots().size()];
  if (length > Slot::kBytes || !slot.take()) {
    own_ = reader.open().read_at(offset, length);
    text_ = own_.view();
    return;
  }
  try {
    text_ = slot.read(reader, offset, length);
  } catch (...) {
    slot.give_back();
    throw;
  }
  slot_ = &slot;
}

RangeReader::Lease::~Lease() {
  if (slot_ != nullptr) {
    slot_->give_back();
  }
}

RangeReader::RangeReader(File file) : file_(std::move(file)), id_(++readers_made) {
  if (!file_.path.empty() && !is_url(file_.path) && file_.size.value_or(0) > 0) {
    version_ = status_of(file_.path).version;
    ends_ = digest_of_ends(FileReader(file_));
  }
}

FileReader RangeReader::open() const {
  FileReader reader(file_);
  if (!version_.empty() && status_of(file_.path).version != version_ &&
      digest_of_ends(reader) != ends_) {
    throw DataError(quote(file_.path) + " has changed since it was opened. Open it again.");
  }
  return reader;
}

RangeReader::~RangeReader() {
  for (Slot& slot : slots()) {
    if (slot.owner == id_ && slot.take()) {
      slot.owner = 0;
      slot.reader.reset();
      slot.give_back();
    }
  }
}

}  // namespace hr
