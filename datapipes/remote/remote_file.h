/// An open range of a remote file.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "datapipes/remote/forking.h"
#include "datapipes/remote/shared_fetch.h"

namespace hr {

/// Safe to share between threads, and with a forked child. While reads go forward, it fetches
/// further and further ahead, in several requests at once. Every answer must be of one version.
class RemoteFile {
 public:
  struct Place {
    std::string url;
    /// Empty for whichever is found.
    std::string version;
    std::uint64_t offset = 0;
    /// Absent for all that follows `offset`.
    std::optional<std::uint64_t> size;
    /// The member that it is, for messages, or "".
    std::string member;
  };

  /// With a size it costs nothing. Otherwise it fetches the first `opening` bytes, to learn that.
  RemoteFile(Place place, std::uint64_t opening);

  /// Absent only where the server has no ranges and does not say.
  std::optional<std::uint64_t> size() const { return place_.size; }
  const std::string& version() const { return place_.version; }

  /// False if opening it showed that each read would fetch all that stands before it, too.
  bool ranges() const { return ranges_; }

  /// What opening it fetched, if that is all of it.
  const std::optional<Buffer>& whole() const { return whole_; }

  /// These read inside `size()`, and count from the start of the range.
  void read(std::uint64_t offset, std::span<std::uint8_t> target) const;
  Buffer read(std::uint64_t offset, std::uint64_t length) const;

 private:
  using Chunk = std::shared_ptr<remote::SharedFetch>;

  struct Window {
    std::mutex mutex;
    /// Without gaps.
    std::deque<Chunk> chunks;
    /// Where reads began to go forward, and how many chunks they have left behind since.
    std::uint64_t run_start = 0;
    int passed = 0;
    std::string version;
  };

  /// Some of the `length` bytes at `at` of the file, and at least one.
  Buffer some(std::uint64_t at, std::uint64_t length) const;
  Chunk chunk_at(std::uint64_t at, std::uint64_t length) const;
  void check(const remote::Piece& piece, const remote::Range& asked) const;

  Place place_;
  bool ranges_ = true;
  std::optional<Buffer> whole_;
  remote::PerProcess<Window> window_;
};

}  // namespace hr
