#include "datapipes/streams/frames.h"

#include <xxhash.h>
#include <zstd.h>

#include <memory>
#include <new>

#include "base/error.h"
#include "base/limits.h"
#include "datapipes/streams/compression.h"
#include "datapipes/streams/expansion.h"
#include "datapipes/streams/memory.h"

namespace hr {
namespace {

// A larger frame holds one large sample, and is not worth keeping in every thread.
constexpr std::size_t kMostKept = std::size_t{64} << 20;

struct Kept {
  std::uint64_t check = 0;
  Buffer content;
};

thread_local Kept kept;

std::optional<Buffer> member_in(const Buffer& content, const Packing& packing) {
  if (saturated_sum(packing.skip, packing.unpacked_size) > content.size()) {
    return std::nullopt;
  }
  // A label must not keep a whole frame alive.
  const Buffer member = content.slice(packing.skip, packing.unpacked_size);
  return member.size() < content.size() / 2 ? Buffer::copy_of(member.view()) : member;
}

}  // namespace

Buffer unpack_frames(const Buffer& packed, const std::function<std::string()>& subject) {
  // The values for an unknown size and for an error are past any limit.
  const std::uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size <= limits().member_bytes && !expands_too_far(packed.size(), size) &&
      ZSTD_findFrameCompressedSize(packed.data(), packed.size()) == packed.size()) {
    thread_local const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(
        ZSTD_createDCtx(), ZSTD_freeDCtx);
    if (context == nullptr) {
      throw std::bad_alloc();
    }
    const auto [content, data] = Buffer::allocate(size);
    if (ZSTD_decompressDCtx(context.get(), data, size, packed.data(), packed.size()) == size) {
      return content;
    }
  }
  // This also words whatever went wrong above.
  const std::string name = subject();
  return read_all(*decompressed(memory_stream(packed), Compression::zstd, name), name);
}

std::uint64_t frames_check(const Buffer& packed) {
  return XXH3_64bits(packed.data(), packed.size());
}

Buffer unpack_from_frames(const Packing& packing, const Buffer& packed,
                          const std::function<std::string()>& subject) {
  std::optional<Buffer> member = recall_from_frames(packing);
  if (!member && frames_check(packed) == packing.check) {
    const Buffer content = unpack_frames(packed, subject);
    kept = content.size() <= kMostKept ? Kept{packing.check, content} : Kept();
    member = member_in(content, packing);
  }
  if (!member) {
    throw DataError(subject() + " is damaged: its zstd frame has changed since it was scanned.");
  }
  return *member;
}

std::optional<Buffer> recall_from_frames(const Packing& packing) {
  return kept.check == packing.check ? member_in(kept.content, packing) : std::nullopt;
}

}  // namespace hr
