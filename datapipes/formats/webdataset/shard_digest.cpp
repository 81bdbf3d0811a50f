#include "datapipes/formats/webdataset/shard_digest.h"

#include <xxhash.h>

#include <algorithm>
#include <vector>

#include "base/cancellation.h"
#include "datapipes/storage/access.h"

namespace hr {
namespace {

// More than the zeros that end a tar.
constexpr std::uint64_t kEdge = 16 << 10;

std::uint64_t digest_of_edges(std::string head, std::string_view tail) {
  head += tail;
  return XXH3_64bits(head.data(), head.size());
}

File edge_of(const std::string& path, std::uint64_t size, bool last) {
  File file = File::at(path);
  file.size = std::min(size, kEdge);
  file.offset = last ? size - *file.size : 0;
  return file;
}

}  // namespace

struct ShardDigest::State {
  std::unique_ptr<XXH3_state_t, XXH_errorcode (*)(XXH3_state_t*)> hash{XXH3_createState(),
                                                                       XXH3_freeState};
  std::uint64_t size = 0;
  std::string head;
  /// Ends with the last kEdge bytes.
  std::string tail;
};

ShardDigest::ShardDigest() : state_(std::make_unique<State>()) {
  if (state_->hash == nullptr) {
    throw std::bad_alloc();
  }
  XXH3_64bits_reset(state_->hash.get());
}

ShardDigest::ShardDigest(ShardDigest&& other) noexcept = default;
ShardDigest& ShardDigest::operator=(ShardDigest&& other) noexcept = default;
ShardDigest::~ShardDigest() = default;

void ShardDigest::add(std::span<const std::uint8_t> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  XXH3_64bits_update(state_->hash.get(), text.data(), text.size());
  state_->size += text.size();
  state_->head += text.substr(0, kEdge - state_->head.size());
  if (state_->tail.size() > 4 * kEdge) {
    state_->tail.erase(0, state_->tail.size() - kEdge);
  }
  state_->tail += text.substr(text.size() - std::min<std::size_t>(text.size(), kEdge));
}

ShardStamp ShardDigest::stamp() const {
  const std::string_view tail = state_->tail;
  return {state_->size,
          digest_of_edges(state_->head, tail.substr(tail.size() - state_->head.size()))};
}

std::uint64_t ShardDigest::checksum() const {
  return XXH3_64bits_digest(state_->hash.get());
}

ShardDigest digest_of_shard(const std::string& path) {
  ShardDigest digest;
  const std::unique_ptr<Stream> stream = open_stream(File::at(path));
  std::vector<std::uint8_t> block(std::size_t{1} << 20);
  while (const std::size_t count = stream->read(block)) {
    check_cancelled();
    digest.add({block.data(), count});
  }
  return digest;
}

ShardStamp stamp_of_shard(const std::string& path) {
  return stamp_of_shard(path, status_of(path).size);
}

ShardStamp stamp_of_shard(const std::string& path, std::uint64_t size) {
  return {size, digest_of_edges(std::string(edge_of(path, size, false).read().view()),
                                edge_of(path, size, true).read().view())};
}

void prefetch_stamp(const std::string& path, std::uint64_t size) {
  prefetch(edge_of(path, size, false));
  prefetch(edge_of(path, size, true));
}

}  // namespace hr
