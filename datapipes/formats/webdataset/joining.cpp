#include "datapipes/formats/webdataset/joining.h"

#include <algorithm>
#include <utility>

#include "base/digest.h"

namespace hr {
namespace {

constexpr std::size_t kFewestSlots = 256;
constexpr std::size_t kMostDetectorSlots = std::size_t{1} << 17;

}  // namespace

std::size_t& Joiner::slot_of(std::string_view key) {
  for (std::size_t at = Digest().add(key).bits();; ++at) {
    std::size_t& slot = slots_[at & (slots_.size() - 1)];
    if (slot == 0 || keys_[slot - 1] == key) {
      return slot;
    }
  }
}

std::size_t Joiner::add_run(std::string_view key, std::uint64_t fields) {
  if (2 * keys_.size() >= slots_.size()) {
    slots_.assign(std::max(kFewestSlots, 2 * slots_.size()), 0);
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      slot_of(keys_[i]) = i + 1;
    }
  }
  std::size_t& slot = slot_of(key);
  if (slot == 0 || fields_[slot - 1] == fields) {
    keys_.push_back(key);
    fields_.push_back(0);
    slot = keys_.size();
  }
  fields_[slot - 1] += fields;
  return slot - 1;
}

ApartDetector::Slot& ApartDetector::slot_of(std::uint64_t key) {
  for (std::size_t at = key >> 1;; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.key == 0 || slot.key == key) {
      return slot;
    }
  }
}

bool ApartDetector::is_apart(std::string_view key, std::uint64_t fields) {
  if (2 * used_ >= slots_.size() && slots_.size() < kMostDetectorSlots) {
    const std::size_t count = std::max(kFewestSlots, 2 * slots_.size());
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(count))) {
      if (slot.key != 0) {
        slot_of(slot.key) = slot;
      }
    }
  }
  const Slot run{Digest().add(key).bits() | 1, fields};
  Slot& slot = slot_of(run.key);
  if (slot.key != 0) {
    return slot.fields != fields;
  }
  if (2 * used_ < slots_.size()) {
    slot = run;
    ++used_;
  } else if (Slot& home = slots_[(run.key >> 1) & (slots_.size() - 1)];
             home.key != 0 && (run.key >> 1) % 2 == 0) {
    // The other half of the slots keep the first keys, which come again first where an archive
    // holds one field after another.
    home = run;
  }
  return false;
}

void ApartDetector::clear() {
  slots_.clear();
  used_ = 0;
}

}  // namespace hr
