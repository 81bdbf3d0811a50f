#include "datapipes/formats/archives/seekable.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/storage/access.h"
#include "datapipes/streams/expansion.h"
#include "datapipes/streams/frames.h"
#include "datapipes/streams/memory.h"

// The layout is that of contrib/seekable_format/zstd_seekable_compression_format.md in zstd.

namespace hr {
namespace {

constexpr std::uint64_t kSkippableMagic = 0x184D'2A5E;
constexpr std::uint64_t kSeekableMagic = 0x8F92'EAB1;
constexpr std::uint64_t kHeaderSize = 8;
constexpr std::uint64_t kFooterSize = 9;

class FrameBlocks final : public Blocks {
 public:
  FrameBlocks(FileReader reader, std::vector<FrameStart> table)
      : reader_(std::move(reader)),
        table_(std::move(table)),
        packed_(open_stream(reader_.file())) {}

  std::span<const std::uint8_t> next() override {
    content_ = {};
    while (content_.empty() && read_ + 1 < table_.size()) {
      check_cancelled();
      const FrameStart start = table_[read_];
      const FrameStart end = table_[++read_];
      const auto subject = [&] {
        return fmt::format("the frame at byte {} of {}", with_commas(start.in_file),
                           reader_.file().subject());
      };
      const Buffer packed = read_up_to(*packed_, end.in_file - start.in_file);
      check_ = frames_check(packed);
      content_ = unpack_frames(packed, subject);
      if (content_.size() != end.in_content - start.in_content) {
        throw DataError(subject() + " is not of the size that the seek table states.");
      }
    }
    return content_.span();
  }

  File locate(std::string name, std::uint64_t offset, std::uint64_t size) const {
    // An empty member goes with the frame of its header.
    const std::size_t first = frame_at(table_, size == 0 ? offset - 1 : offset);
    const std::size_t last = frame_at(table_, offset + size - 1);
    const std::uint64_t start = table_[first].in_file;
    const std::uint64_t length = table_[last + 1].in_file - start;
    const bool latest = first == last && last + 1 == read_;
    File file = reader_.member(std::move(name), start, length);
    file.packing = {Packing::Method::frames, size,
                    latest ? check_ : frames_check(reader_.read_at(start, length)),
                    offset - table_[first].in_content};
    return file;
  }

 private:
  FileReader reader_;
  std::vector<FrameStart> table_;
  std::unique_ptr<Stream> packed_;
  std::size_t read_ = 0;
  // Of the latest frame.
  Buffer content_;
  std::uint64_t check_ = 0;
};

}  // namespace

std::vector<FrameStart> read_seek_table(const FileReader& reader) {
  const std::uint64_t most = limits().member_bytes;
  const Buffer footer = reader.read_at(reader.size() - std::min(reader.size(), kFooterSize), 9);
  const std::uint64_t count = number_at(footer.view(), 0, 4);
  const bool has_checksums = (number_at(footer.view(), 4, 1) & 0x80) != 0;
  const std::uint64_t entry_size = has_checksums ? 12 : 8;
  const std::uint64_t size = kHeaderSize + count * entry_size + kFooterSize;
  if (number_at(footer.view(), 5, 4) != kSeekableMagic || size > std::min(reader.size(), most)) {
    return {};
  }
  const Buffer frame = reader.read_at(reader.size() - size, size);
  const std::string_view bytes = frame.view();
  if (number_at(bytes, 0, 4) != kSkippableMagic || number_at(bytes, 4, 4) != size - kHeaderSize) {
    return {};
  }
  std::vector<FrameStart> table(1);
  for (std::uint64_t at = kHeaderSize; table.size() <= count; at += entry_size) {
    const std::uint64_t packed = number_at(bytes, at, 4);
    const std::uint64_t content = number_at(bytes, at + 4, 4);
    if (packed == 0 || std::max(packed, content) > most) {
      return {};
    }
    table.push_back({table.back().in_file + packed, table.back().in_content + content});
  }
  // Of files that were joined, it describes only the last.
  return table.back().in_file == reader.size() - size ? table : std::vector<FrameStart>();
}

std::size_t frame_at(const std::vector<FrameStart>& table, std::uint64_t offset) {
  const auto after = std::ranges::upper_bound(table, offset, {}, &FrameStart::in_content);
  return static_cast<std::size_t>(after - table.begin()) - 1;
}

TarContent seekable_content(FileReader reader, std::vector<FrameStart> table) {
  const std::uint64_t size = table.back().in_content;
  if (expands_too_far(reader.size(), size)) {
    throw DataError(expansion_message(reader.file().subject(), reader.size(), size));
  }
  auto blocks = std::make_unique<FrameBlocks>(std::move(reader), std::move(table));
  const FrameBlocks* frames = blocks.get();
  return {std::make_unique<BlockReader>(std::move(blocks)),
          [frames](std::string name, std::uint64_t offset, std::uint64_t length) {
            return frames->locate(std::move(name), offset, length);
          },
          size};
}

}  // namespace hr
