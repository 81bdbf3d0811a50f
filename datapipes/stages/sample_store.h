/// The memory behind `cache`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/unique_fd.h"

namespace hr {

/// Bytes by key, shared with every process that is forked from this one or joins it. Entries are
/// only added, and without a lock: a writer that is killed wastes its entry's space and no more.
/// Pages take memory once they are written, and all are freed with the last process.
class SampleStore {
 public:
  using Name = std::array<std::uint64_t, 2>;

  /// How another process of this machine finds it.
  struct Address {
    int process = 0;
    int descriptor = 0;
    std::uint64_t token = 0;
  };

  /// Joins the store at `address`. If there is none, or it is out of reach, this is a new one.
  explicit SampleStore(std::int64_t max_bytes, const std::optional<Address>& address = {});
  SampleStore(const SampleStore&) = delete;
  SampleStore& operator=(const SampleStore&) = delete;
  ~SampleStore();

  Address address() const;
  std::uint64_t max_bytes() const { return size_; }

  std::optional<std::string_view> find(const Name& name) const;

  /// The first entry that does not fit makes it full, and nothing is added from then on.
  void add(const Name& name, std::string_view bytes) const;
  bool is_full() const;

 private:
  struct Entry;

  bool join(const Address& address);
  std::uint64_t& word(std::uint64_t number) const;
  std::uint64_t& chain(const Name& name) const;

  std::uint64_t size_;
  std::uint64_t chains_;
  std::uint64_t token_ = 0;
  UniqueFd file_;
  std::byte* memory_ = nullptr;
};

}  // namespace hr
