#include "datapipes/remote/remote_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "datapipes/remote/disk_cache.h"
#include "datapipes/remote/hints.h"
#include "datapipes/remote/settings.h"

namespace hr {
namespace {

using remote::kLargestRequest;
using remote::Piece;
using remote::Range;

constexpr std::uint64_t kSmallestRequest = std::uint64_t{64} << 10;
/// Fetching this much in vain takes less time than another round trip.
constexpr std::uint64_t kSkip = std::uint64_t{1} << 20;

std::unique_ptr<remote::Fetch> start(const Range& range) {
  std::unique_ptr<remote::Fetch> fetch = remote::hinted(range);
  return fetch != nullptr ? std::move(fetch) : remote::start_cached(range);
}

}  // namespace

RemoteFile::RemoteFile(Place place, std::uint64_t opening) : place_(std::move(place)) {
  announce_reading(public_name(place_.url));
  Window& window = window_.get();
  window.run_start = place_.offset;
  if (place_.size) {
    return;
  }
  auto chunk = std::make_shared<remote::SharedFetch>(
      Range{place_.url, place_.version, place_.offset, opening}, start);
  const Piece& piece = chunk->get();
  ranges_ = piece.ranges;
  if (piece.size) {
    place_.size = *piece.size - std::min(*piece.size, place_.offset);
  } else if (piece.bytes.size() < opening) {
    place_.size = piece.bytes.size();
  }
  check(piece, chunk->range());
  place_.version = piece.version;
  if (place_.size == piece.bytes.size()) {
    whole_ = piece.bytes;
  } else {
    window.chunks.push_back(std::move(chunk));
  }
}

void RemoteFile::check(const Piece& piece, const Range& asked) const {
  std::string version = place_.version;
  if (version.empty()) {
    Window& window = window_.get();
    const std::scoped_lock lock(window.mutex);
    version = window.version = window.version.empty() ? piece.version : window.version;
  }
  if (!piece.version.empty() && piece.version != version) {
    throw NetworkError(fmt::format(
        "{} changed while it was being read{}: its version was {}, and is now {}. Open it again.",
        quote(public_name(place_.url)),
        place_.member.empty() ? "" : ", before member " + quote(place_.member), quote(version),
        quote(piece.version)));
  }
  const std::uint64_t end = place_.offset + place_.size.value_or(0);
  if (const std::uint64_t got = asked.offset + piece.bytes.size();
      got < std::min(asked.end(), end)) {
    const std::uint64_t size = std::min(got, piece.size.value_or(got));
    throw DataError(fmt::format(
        "{} ends at byte {}, before the end of {}; {} bytes are missing. It shrank after it was "
        "scanned.",
        quote(public_name(place_.url)), with_commas(size),
        place_.member.empty() ? "its data" : "member " + quote(place_.member),
        with_commas(end - size)));
  }
}

RemoteFile::Chunk RemoteFile::chunk_at(std::uint64_t at, std::uint64_t length) const {
  const std::uint64_t most = remote::current_options().read_ahead;
  const std::uint64_t end = place_.offset + *place_.size;
  Window& window = window_.get();
  std::deque<Chunk>& chunks = window.chunks;
  std::unique_lock lock(window.mutex);
  if (chunks.empty() || at < chunks.front()->range().offset ||
      at > chunks.back()->range().end() + kSkip) {
    chunks.clear();
    window.run_start = at;
    window.passed = 0;
  }
  for (; !chunks.empty() && chunks.front()->range().end() <= at; chunks.pop_front()) {
    window.passed = std::min(window.passed + 1, 16);
  }
  // Both bounds grow with the evidence: one chance neighbour must not start a flood.
  const std::uint64_t ahead = std::min(
      {most, 8 * (at - std::min(at, window.run_start)), kSmallestRequest << (2 * window.passed)});
  const std::uint64_t needed = at + std::min(length, std::max(most, kLargestRequest));
  const std::uint64_t step = std::clamp(ahead / 4, kSmallestRequest, kLargestRequest);
  std::vector<Chunk> fresh;
  std::uint64_t next = chunks.empty() ? at : chunks.back()->range().end();
  while (next < end && (next < needed || (window.passed > 0 && next + step <= at + ahead))) {
    const std::uint64_t size = std::min(
        {std::max(step, at + length - std::min(at + length, next)), kLargestRequest, end - next});
    chunks.push_back(std::make_shared<remote::SharedFetch>(
        Range{place_.url, place_.version, next, size}, start));
    fresh.push_back(chunks.back());
    next += size;
  }
  Chunk first = chunks.front();
  lock.unlock();
  for (const Chunk& chunk : fresh) {
    chunk->start();
  }
  return first;
}

Buffer RemoteFile::some(std::uint64_t at, std::uint64_t length) const {
  if (whole_) {
    return whole_->slice(at - place_.offset, length);
  }
  if (length <= kLargestRequest) {
    const Range range{place_.url, place_.version, at, length};
    if (const std::unique_ptr<remote::Fetch> fetch = remote::hinted(range)) {
      Piece piece = fetch->get();
      check(piece, range);
      return std::move(piece.bytes);
    }
  }
  const Chunk chunk = chunk_at(at, length);
  const Piece& piece = chunk->get();
  check(piece, chunk->range());
  const std::uint64_t lead = at - chunk->range().offset;
  return piece.bytes.slice(lead, std::min(length, piece.bytes.size() - lead));
}

void RemoteFile::read(std::uint64_t offset, std::span<std::uint8_t> target) const {
  for (std::size_t done = 0; done < target.size();) {
    const Buffer part = some(place_.offset + offset + done, target.size() - done);
    std::ranges::copy(part.span(), target.data() + done);
    done += part.size();
  }
}

Buffer RemoteFile::read(std::uint64_t offset, std::uint64_t length) const {
  if (length == 0) {
    return {};
  }
  Buffer first = some(place_.offset + offset, length);
  // Only all of it is sure to hold no more memory than its own.
  if (first.size() == length && length == place_.size) {
    return first;
  }
  const auto [bytes, data] = Buffer::allocate(length);
  std::ranges::copy(first.span(), data);
  read(offset + first.size(), {data + first.size(), length - first.size()});
  return bytes;
}

}  // namespace hr
