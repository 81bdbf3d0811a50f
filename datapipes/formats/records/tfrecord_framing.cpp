#include "datapipes/formats/records/tfrecord_framing.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/cancellation.h"
#include "base/crc32c.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/formats/records/bytes.h"
#include "datapipes/storage/access.h"
#include "datapipes/streams/compression.h"

namespace hr {
namespace {

constexpr std::size_t kBlockBytes = 1 << 16;

bool starts_as_zlib(std::string_view head) {
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(head[at]); };
  return head.size() >= 2 && (byte(0) & 0x8f) == 8 && (byte(0) << 8 | byte(1)) % 31 == 0;
}

[[noreturn]] void throw_cut(const File& file, std::uint64_t offset, std::uint64_t missing) {
  throw DataError(fmt::format("{} ends inside the record at byte {}; {} bytes are missing.",
                              file.subject(), with_commas(offset), with_commas(missing)));
}

/// Of the whole record that starts with `header`.
std::uint64_t record_size(std::string_view header, const File& file, std::uint64_t offset) {
  if (header.size() < kRecordHeaderBytes) {
    throw_cut(file, offset, kRecordHeaderBytes - header.size());
  }
  if (!starts_with_record(header)) {
    throw DataError(fmt::format("{} is {}: the length at byte {} has a wrong checksum.",
                                file.subject(), offset == 0 ? "not a TFRecord file" : "damaged",
                                with_commas(offset)));
  }
  const auto length = load<std::uint64_t>(header.data());
  if (length > std::min<std::uint64_t>(limits().member_bytes, INT64_MAX)) {
    throw DataError(
        fmt::format("the record at byte {} of {} has {} bytes, past the limit member_bytes of {}.",
                    with_commas(offset), file.subject(), with_commas(length),
                    with_commas(limits().member_bytes)));
  }
  return kRecordHeaderBytes + length + kRecordFooterBytes;
}

}  // namespace

bool starts_with_record(std::string_view head) {
  return head.size() >= kRecordHeaderBytes &&
         masked_crc32c(head.substr(0, 8)) == load<std::uint32_t>(head.data() + 8);
}

bool starts_with_zlib_record(std::string_view head) {
  std::array<std::uint8_t, kRecordHeaderBytes> header{};
  const std::span input(reinterpret_cast<const std::uint8_t*>(head.data()), head.size());
  return starts_as_zlib(head) && zlib_decoder()->decode(input, header).produced == header.size() &&
         starts_with_record({reinterpret_cast<const char*>(header.data()), header.size()});
}

Buffer data_of_record(const Buffer& record) {
  constexpr std::size_t kFraming = kRecordHeaderBytes + kRecordFooterBytes;
  if (record.size() < kFraming || !starts_with_record(record.view()) ||
      load<std::uint64_t>(record.data()) != record.size() - kFraming) {
    throw Unreadable("its length is not the one that was scanned, so the file has changed");
  }
  Buffer data = record.slice(kRecordHeaderBytes, record.size() - kFraming);
  if (masked_crc32c(data.view()) != load<std::uint32_t>(data.data() + data.size())) {
    throw Unreadable("its checksum is wrong");
  }
  return data;
}

Buffer scan_records(const File& file) {
  const FileReader reader(file);
  const auto starts = std::make_shared<std::vector<std::uint64_t>>(1, 0);
  Buffer window;
  std::uint64_t window_start = 0;
  std::uint64_t size = 0;
  for (std::uint64_t offset = 0; offset < reader.size(); offset += size) {
    if (offset + kRecordHeaderBytes > window_start + window.size()) {
      check_cancelled();
      // Large records are stepped over, and small ones are read many at a time.
      window = reader.read_at(offset, size > kBlockBytes / 8 ? kRecordHeaderBytes : kBlockBytes);
      window_start = offset;
    }
    size = record_size(window.view().substr(offset - window_start), file, offset);
    if (size > reader.size() - offset) {
      throw_cut(file, offset, size - (reader.size() - offset));
    }
    starts->push_back(offset + size);
  }
  return {starts, {reinterpret_cast<const std::uint8_t*>(starts->data()), 8 * starts->size()}};
}

RecordStream::RecordStream(const File& file, std::uint64_t offset)
    : file_(file), offset_(offset), block_(kBlockBytes) {
  // Some lengths look like the mark of a compression, so their checksum is asked first.
  const Buffer head = head_of(file, 16);
  const Compression compression = compression_of(head.view());
  const bool zlib = starts_as_zlib(head.view());
  if (starts_with_record(head.view()) || (compression == Compression::none && !zlib)) {
    plain_ = open_stream(file, offset);
    return;
  }
  packed_ = std::make_unique<Decompressor>(
      open_stream(file), zlib ? zlib_decoder() : decoder_for(compression), file.subject());
  for (std::uint64_t left = offset; left > 0;) {
    const std::size_t count = read_some(std::span(block_).first(std::min(left, kBlockBytes)));
    if (count == 0) {
      throw DataError(file.subject() + " is shorter than when the state was saved.");
    }
    left -= count;
  }
}

std::size_t RecordStream::read_some(std::span<std::uint8_t> target) {
  check_cancelled();
  return plain_ ? plain_->read(target) : packed_->read_some(target);
}

std::size_t RecordStream::read(std::span<std::uint8_t> target) {
  std::size_t filled = 0;
  for (std::size_t count = 1; count > 0 && filled < target.size(); filled += count) {
    const std::span<std::uint8_t> rest = target.subspan(filled);
    if (unread_.empty() && rest.size() >= kBlockBytes) {
      count = read_some(rest);
      continue;
    }
    if (unread_.empty()) {
      unread_ = std::span(block_).first(read_some(block_));
    }
    count = std::min(rest.size(), unread_.size());
    std::copy_n(unread_.data(), count, rest.data());
    unread_ = unread_.subspan(count);
  }
  return filled;
}

std::optional<Buffer> RecordStream::next() {
  std::array<std::uint8_t, kRecordHeaderBytes> header{};
  const std::size_t count = read(header);
  if (count == 0) {
    return std::nullopt;
  }
  const std::uint64_t size =
      record_size({reinterpret_cast<const char*>(header.data()), count}, file_, offset_);
  const auto [record, data] = Buffer::allocate(size);
  std::ranges::copy(header, data);
  const std::size_t filled = count + read({data + count, size - count});
  if (filled < size) {
    throw_cut(file_, offset_, size - filled);
  }
  offset_ += size;
  return record;
}

}  // namespace hr
