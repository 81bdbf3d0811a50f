#include "datapipes/formats/text/indexed_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <utility>

#include "base/digest.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/formats/text/range_reader.h"
#include "datapipes/formats/text/text_file.h"
#include "datapipes/scans/identity.h"
#include "datapipes/scans/scan_cache.h"
#include "datapipes/storage/access.h"

namespace hr {
namespace {

/// Numbers of six bytes: the offset of each row and of the text's end, then the line of every
/// 64th row, and last the count of rows.
class RowIndex {
 public:
  static constexpr std::uint64_t kRowsPerLine = 64;

  static Buffer scan(RowReader reader) {
    auto offsets = std::make_shared<std::vector<std::uint8_t>>();
    std::vector<std::uint8_t> lines;
    std::uint64_t count = 0;
    for (; const std::optional<Row> row = reader.next(); ++count) {
      append(*offsets, row->place.offset);
      if (count % kRowsPerLine == 0) {
        append(lines, row->place.line);
      }
    }
    append(*offsets, reader.place().offset);
    append(lines, count);
    offsets->insert(offsets->end(), lines.begin(), lines.end());
    return {offsets, *offsets};
  }

  explicit RowIndex(Buffer bytes)
      : bytes_(std::move(bytes)), size_(number(bytes_.size() / kWidth - 1)) {}

  std::uint64_t size() const { return size_; }
  std::uint64_t offset(std::uint64_t row) const { return number(row); }

  /// Of the nearest row at or before `row` whose line is known.
  RowPlace place_before(std::uint64_t row) const {
    return {offset(row - row % kRowsPerLine), number(size_ + 1 + row / kRowsPerLine)};
  }

 private:
  static constexpr std::size_t kWidth = 6;
  static_assert(std::endian::native == std::endian::little);

  static void append(std::vector<std::uint8_t>& bytes, std::uint64_t value) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(&value);
    bytes.insert(bytes.end(), first, first + kWidth);
  }

  std::uint64_t number(std::uint64_t at) const {
    std::uint32_t low = 0;
    std::uint16_t high = 0;
    std::memcpy(&low, bytes_.data() + at * kWidth, sizeof low);
    std::memcpy(&high, bytes_.data() + at * kWidth + sizeof low, sizeof high);
    return std::uint64_t{high} << 32 | low;
  }

  Buffer bytes_;
  std::uint64_t size_;
};

class IndexedRows final : public MapPipe, public HasClasses {
 public:
  IndexedRows(const Source& source, SyntaxPtr syntax, std::vector<File> texts)
      : paths_(source.paths), description_(source.description), syntax_(std::move(syntax)) {
    const std::string kind =
        "rows-1-" +
        Digest().add(syntax_->name()).add(source.options.encoding).add(limits().line_bytes).hex();
    for (std::size_t i = 0; i < texts.size(); ++i) {
      indexes_.emplace_back(cached_scan(kind, File::at(paths_[i]), [&] {
        return RowIndex::scan(RowReader(open_stream(texts[i]), paths_[i], *syntax_));
      }));
      starts_.push_back(starts_.back() + indexes_.back().size());
      if (texts[i].size) {
        // A file that is being appended to may have grown since.
        texts[i].size = indexes_.back().offset(indexes_.back().size());
      }
      texts_.emplace_back(std::move(texts[i]));
    }
  }

  std::string describe() const override { return description_; }
  std::string identity() const override {
    return identity_.get([&] { return identity_of_files(paths_) + ", as " + syntax_->name(); });
  }
  std::uint64_t size() const override { return starts_.back(); }
  std::map<std::string, std::int64_t> class_to_idx() const override {
    return syntax_->class_to_idx();
  }

  Value get(std::uint64_t index, const Place& /*place*/) const override {
    const auto [file, row] = locate(index);
    const std::uint64_t longest = limits().line_bytes;
    const std::uint64_t start = indexes_[file].offset(row);
    const RangeReader::Lease bytes =
        texts_[file].read(start, std::min(indexes_[file].offset(row + 1) - start, longest + 2));
    try {
      const std::size_t length = syntax_->cut(bytes.text(), true).length;
      if (length > longest) {
        throw DataError(too_long());
      }
      return syntax_->parse(bytes.text().substr(0, length), file);
    } catch (const DataError& error) {
      throw_at(paths_[file], place_of(file, row), error.what());
    }
  }

  void expect(std::uint64_t index, Key epoch) const override {
    if (!syntax_->names_remote_files()) {
      return;
    }
    try {
      const Value sample = get(index, {epoch});
      for (const auto& [name, field] : sample.fields()) {
        if (const std::optional<File> file = file_in(field, name)) {
          prefetch(*file);
        }
      }
    } catch (const Error&) {
      // It is reported when the sample is got.
    }
  }

  std::string name(std::uint64_t index, Key /*epoch*/) const override {
    const auto [file, row] = locate(index);
    return fmt::format("{}, byte {}", paths_[file], with_commas(indexes_[file].offset(row)));
  }

  const Syntax& syntax() const { return *syntax_; }

  StringList texts_from(std::uint64_t first) const {
    const auto [file, row] = locate(first);
    const RowIndex& index = indexes_[file];
    const std::uint64_t start = index.offset(row);
    const std::uint64_t most = std::min<std::uint64_t>(limits().line_bytes, 64 << 10);
    std::uint64_t end = row;
    while (end < index.size() && index.offset(end + 1) - start <= most) {
      ++end;
    }
    const RangeReader::Lease bytes = texts_[file].read(start, index.offset(end) - start);
    StringList texts;
    texts.reserve(end - row, bytes.text().size());
    for (std::uint64_t i = row; i < end; ++i) {
      texts.push_back(
          bytes.text().substr(index.offset(i) - start, index.offset(i + 1) - index.offset(i)));
    }
    return texts;
  }

 private:
  std::pair<std::size_t, std::uint64_t> locate(std::uint64_t index) const {
    const auto file =
        static_cast<std::size_t>(std::ranges::upper_bound(starts_, index) - starts_.begin()) - 1;
    return {file, index - starts_[file]};
  }

  RowPlace place_of(std::size_t file, std::uint64_t row) const {
    const RowPlace known = indexes_[file].place_before(row);
    RowReader reader(open_stream(texts_[file].file(), known.offset), paths_[file], *syntax_, known);
    RowPlace place = known;
    for (std::uint64_t i = 0; i <= row % RowIndex::kRowsPerLine; ++i) {
      place = reader.next().value_or(Row{.place = place}).place;
    }
    return place;
  }

  std::vector<std::string> paths_;
  std::string description_;
  SyntaxPtr syntax_;
  LazyIdentity identity_;
  std::deque<RangeReader> texts_;
  std::vector<RowIndex> indexes_;
  /// The index of each file's first row, and then the count of all.
  std::vector<std::uint64_t> starts_ = {0};
};

}  // namespace

StagePtr indexed_rows_stage(const Source& source, const SyntaxPtr& syntax) {
  std::vector<File> texts;
  for (const std::string& path : source.paths) {
    std::optional<File> text = text_in_place(path, source.options.encoding);
    if (!text) {
      return nullptr;
    }
    texts.push_back(std::move(*text));
  }
  return std::make_shared<IndexedRows>(source, syntax, std::move(texts));
}

bool has_plain_json_rows(const Stage& stage) {
  const auto* rows = dynamic_cast<const IndexedRows*>(&stage);
  return rows != nullptr && rows->syntax().is_plain_json();
}

StringList row_texts(const Stage& stage, std::uint64_t first) {
  return dynamic_cast<const IndexedRows&>(stage).texts_from(first);
}

}  // namespace hr
