#include "datapipes/formats/records/arrow_ipc.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/cancellation.h"
#include "base/text.h"
#include "datapipes/formats/records/bytes.h"
#include "datapipes/streams/expansion.h"

namespace hr {
namespace {

using Entry = IpcLayout::Entry;

constexpr std::string_view kFileMagic = "ARROW1";
constexpr std::uint32_t kContinuation = UINT32_MAX;

// The places of fields in the tables of Arrow's Message.fbs and File.fbs.
namespace message_field {
constexpr int kHeaderType = 1;
constexpr int kHeader = 2;
constexpr int kBodyLength = 3;
}  // namespace message_field
namespace dictionary_field {
constexpr int kId = 0;
constexpr int kData = 1;
constexpr int kIsDelta = 2;
}  // namespace dictionary_field
namespace batch_field {
constexpr int kLength = 0;
constexpr int kBuffers = 2;
constexpr int kCompression = 3;
}  // namespace batch_field
namespace footer_field {
constexpr int kVersion = 0;
constexpr int kSchema = 1;
constexpr int kDictionaries = 2;
constexpr int kBatches = 3;
}  // namespace footer_field

enum class HeaderType : std::uint8_t { none = 0, schema = 1, dictionary = 2, batch = 3 };

template <class T>
T number_at(std::string_view bytes, std::uint64_t at) {
  ByteCursor reader(bytes);
  reader.take(at);
  return reader.number<T>();
}

/// A table of a FlatBuffer. Throws Unreadable.
class Table {
 public:
  static Table root_of(std::string_view bytes) {
    return {bytes, number_at<std::uint32_t>(bytes, 0)};
  }

  std::uint64_t position() const { return at_; }
  bool has(int field) const { return place(field) != at_; }

  template <class T>
  T scalar(int field) const {
    return has(field) ? number_at<T>(bytes_, place(field)) : T{};
  }

  Table table(int field) const {
    if (!has(field)) {
      throw Unreadable("a part of its metadata is missing");
    }
    return {bytes_, target(field)};
  }

  /// The bytes of a vector of structs.
  std::string_view structs(int field, std::uint64_t width) const {
    if (!has(field)) {
      return {};
    }
    ByteCursor reader(bytes_);
    reader.take(target(field));
    return reader.take(reader.number<std::uint32_t>() * width);
  }

 private:
  Table(std::string_view bytes, std::uint64_t at) : bytes_(bytes), at_(at) {}

  std::uint64_t place(int field) const {
    const std::uint64_t slots =
        at_ - static_cast<std::uint64_t>(number_at<std::int32_t>(bytes_, at_));
    const std::uint64_t slot = 4 + 2 * static_cast<std::uint64_t>(field);
    const bool listed = slot < number_at<std::uint16_t>(bytes_, slots);
    return at_ + (listed ? number_at<std::uint16_t>(bytes_, slots + slot) : 0);
  }

  std::uint64_t target(int field) const { return place(field) + scalar<std::uint32_t>(field); }

  std::string_view bytes_;
  std::uint64_t at_;
};

/// A message starts with the length of its metadata, which since Arrow 0.15 follows a marker.
struct Prefix {
  explicit Prefix(std::string_view head)
      : size(number_at<std::uint32_t>(head, 0) == kContinuation ? 8 : 4),
        metadata(number_at<std::uint32_t>(head, size - 4)) {}

  std::uint64_t size;
  std::uint64_t metadata;
};

/// Nothing for the end marker, after which `offset` then stands.
std::optional<Entry> read_entry(const Region& region, std::uint64_t& offset) {
  check_cancelled();
  const std::uint64_t left = region.size() - std::min(region.size(), offset);
  Buffer head = region.view(offset, std::clamp<std::uint64_t>(left, 4, 4096));
  const Prefix prefix(head.view());
  if (prefix.metadata == 0) {
    offset += prefix.size;
    return std::nullopt;
  }
  const std::uint64_t start = prefix.size + prefix.metadata;
  head = start <= head.size() ? head.slice(0, start) : region.view(offset, start);
  const Table message = Table::root_of(head.view().substr(prefix.size));
  const auto body = message.scalar<std::uint64_t>(message_field::kBodyLength);
  if (body > left - start) {
    throw Unreadable(fmt::format("the file is cut short; {} bytes are missing",
                                 with_commas(body - (left - start))));
  }
  const Table header = message.table(message_field::kHeader);
  Entry entry{Entry::Kind::schema, offset, start + body, 0};
  switch (message.scalar<HeaderType>(message_field::kHeaderType)) {
    case HeaderType::schema:
      break;
    case HeaderType::dictionary:
      entry.kind = header.scalar<std::uint8_t>(dictionary_field::kIsDelta) != 0
                       ? Entry::Kind::delta
                       : Entry::Kind::dictionary;
      entry.number = header.scalar<std::int64_t>(dictionary_field::kId);
      break;
    case HeaderType::batch:
      entry.kind = Entry::Kind::batch;
      entry.number = header.scalar<std::int64_t>(batch_field::kLength);
      break;
    default:
      throw Unreadable("it has a message that is no part of a table");
  }
  offset += entry.size;
  return entry;
}

std::vector<Entry> scan_stream(const Region& region, bool allow_missing_end, std::uint64_t& at) {
  std::vector<Entry> entries;
  bool marked = false;
  while (!marked && at < region.size()) {
    const std::optional<Entry> entry = read_entry(region, at);
    marked = !entry;
    if (entry && entries.empty() != (entry->kind == Entry::Kind::schema)) {
      throw Unreadable("a stream has one schema, at its start");
    }
    if (entry) {
      entries.push_back(*entry);
    }
  }
  if (entries.empty()) {
    throw Unreadable("it has no schema");
  }
  if (at < region.size()) {
    throw Unreadable("more data follows the end of the stream");
  }
  if (!marked && !allow_missing_end) {
    throw Unreadable(
        "it has no end marker, so it may be cut short; allow_missing_end=True accepts that");
  }
  return entries;
}

std::vector<Entry> scan_file(const Region& region, std::uint64_t& at) {
  constexpr std::uint64_t kBlockBytes = 24;
  constexpr std::uint64_t kTailBytes = 4 + kFileMagic.size();
  at = region.size() - std::min(region.size(), kTailBytes);
  const Buffer tail = region.view(at, kTailBytes);
  const auto size = load<std::uint32_t>(tail.data());
  if (!tail.view().ends_with(kFileMagic) || size > at) {
    throw Unreadable("the file is cut short, and has no footer");
  }
  at -= size;
  std::vector<Entry> entries{{Entry::Kind::footer, at, size, 0}};
  const Buffer bytes = region.view(at, size);
  const Table footer = Table::root_of(bytes.view());
  for (const int field : {footer_field::kDictionaries, footer_field::kBatches}) {
    for (ByteCursor blocks(footer.structs(field, kBlockBytes)); !blocks.done();) {
      at = load<std::uint64_t>(blocks.take(kBlockBytes).data());
      const std::optional<Entry> entry = read_entry(region, at);
      if (!entry || entry->kind == Entry::Kind::schema ||
          (entry->kind == Entry::Kind::batch) != (field == footer_field::kBatches)) {
        throw Unreadable("the footer does not agree with the message there");
      }
      entries.push_back(*entry);
    }
  }
  return entries;
}

/// A message whose header is the footer's schema. Not every writer starts a file with a valid one.
Buffer message_around(std::string_view footer_bytes) {
  constexpr std::uint32_t kOwnBytes = 32;
  const Table footer = Table::root_of(footer_bytes);
  const std::size_t padded = (footer_bytes.size() + 7) / 8 * 8;
  std::string bytes;
  append_number(bytes, kContinuation);
  append_number(bytes, static_cast<std::uint32_t>(kOwnBytes + padded));
  append_number<std::uint32_t>(bytes, 16);
  // At 4, the slots: their size, the table's, and where its version, type and header are.
  for (const int slot : {10, 12, 8, 10, 4, 0}) {
    append_number(bytes, static_cast<std::uint16_t>(slot));
  }
  // At 16, the table. Its offsets count from where they stand.
  append_number<std::int32_t>(bytes, 12);
  const std::uint64_t schema = kOwnBytes + footer.table(footer_field::kSchema).position();
  append_number(bytes, static_cast<std::uint32_t>(schema - 20));
  append_number(bytes, footer.scalar<std::uint16_t>(footer_field::kVersion));
  append_number(bytes, HeaderType::schema);
  bytes.resize(8 + kOwnBytes);
  bytes += footer_bytes;
  bytes.resize(8 + kOwnBytes + padded);
  return Buffer::copy_of(bytes);
}

/// Each compressed buffer starts with its unpacked size, or -1.
std::uint64_t unpacked_bytes(std::string_view bytes, const Entry& entry) {
  const Prefix prefix(bytes);
  ByteCursor reader(bytes.substr(prefix.size));
  const Table header = Table::root_of(reader.take(prefix.metadata)).table(message_field::kHeader);
  const Table batch =
      entry.kind == Entry::Kind::batch ? header : header.table(dictionary_field::kData);
  if (!batch.has(batch_field::kCompression)) {
    return 0;
  }
  std::uint64_t total = 0;
  for (ByteCursor buffers(batch.structs(batch_field::kBuffers, 16)); !buffers.done();) {
    const auto offset = buffers.number<std::uint64_t>();
    if (buffers.number<std::uint64_t>() > 0) {
      const auto size = std::max<std::int64_t>(number_at<std::int64_t>(reader.rest(), offset), 0);
      total = saturated_sum(total, static_cast<std::uint64_t>(size));
    }
  }
  return total;
}

}  // namespace

bool starts_as_ipc(std::string_view head) {
  try {
    return head.starts_with(kFileMagic) ||
           (Prefix(head).size == 8 &&
            Table::root_of(head.substr(8)).scalar<HeaderType>(message_field::kHeaderType) ==
                HeaderType::schema);
  } catch (const Unreadable&) {
    return false;
  }
}

Buffer IpcLayout::scan(const Region& region, bool allow_missing_end) {
  std::uint64_t at = 0;
  try {
    const bool is_file =
        region.view(0, std::min(region.size(), kFileMagic.size())).view() == kFileMagic;
    const std::vector<Entry> entries =
        is_file ? scan_file(region, at) : scan_stream(region, allow_missing_end, at);
    return Buffer::copy_of(
        {reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(Entry)});
  } catch (const Unreadable& error) {
    throw DataError(fmt::format("{} cannot be read as Arrow data, at byte {}: {}.",
                                region.file().subject(), with_commas(at), error.what()));
  }
}

IpcLayout::IpcLayout(const Buffer& scanned) {
  std::set<std::int64_t> ids;
  for (ByteCursor reader(scanned.view()); !reader.done();) {
    const auto entry = reader.number<Entry>();
    if (entry.kind == Entry::Kind::batch) {
      batches_.push_back({entry, dictionaries_.size()});
    } else if (entry.kind == Entry::Kind::schema || entry.kind == Entry::Kind::footer) {
      schema_ = entry;
    } else {
      dictionaries_.push_back(entry);
      ids.insert(entry.number);
    }
  }
  dictionary_ids_ = ids.size();
}

std::vector<std::int64_t> IpcLayout::rows() const {
  std::vector<std::int64_t> counts(batches_.size());
  std::ranges::transform(batches_, counts.begin(),
                         [](const Batch& batch) { return batch.entry.number; });
  return counts;
}

Buffer IpcLayout::schema(const Region& region) const {
  const Buffer bytes = region.view(schema_.offset, schema_.size);
  return schema_.kind == Entry::Kind::footer ? message_around(bytes.view()) : bytes;
}

IpcLayout::Messages IpcLayout::batch(const Region& region, std::size_t number) const {
  Messages messages;
  const auto add = [&](const Entry& entry) {
    const Buffer& bytes = messages.all.emplace_back(region.view(entry.offset, entry.size));
    messages.unpacked_bytes =
        saturated_sum(messages.unpacked_bytes, unpacked_bytes(bytes.view(), entry));
  };
  add(batches_[number].entry);
  // Backwards, until each dictionary has been followed through its deltas to its start.
  std::set<std::int64_t> whole;
  for (std::size_t i = batches_[number].dictionaries_before;
       i > 0 && whole.size() < dictionary_ids_; --i) {
    if (const Entry& entry = dictionaries_[i - 1]; !whole.contains(entry.number)) {
      add(entry);
      if (entry.kind == Entry::Kind::dictionary) {
        whole.insert(entry.number);
      }
    }
  }
  messages.all.push_back(schema(region));
  std::ranges::reverse(messages.all);
  return messages;
}

}  // namespace hr
