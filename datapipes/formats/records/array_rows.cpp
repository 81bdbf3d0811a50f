#include "datapipes/formats/records/array_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "collate/gather.h"
#include "datapipes/formats/records/bytes.h"
#include "datapipes/formats/records/elements.h"
#include "datapipes/formats/records/rows.h"

namespace hr {
namespace {

// Remote files are fetched whole, rather than with a request for each row, up to this much in all.
constexpr std::uint64_t kMostHeldBytes = 64 << 20;

std::size_t row_bytes(const ArrayColumn& column) {
  return static_cast<std::size_t>(element_count(column.shape)) * column.element.width;
}

std::byte* copy_strided(const ArrayColumn& column, std::size_t axis, const std::uint8_t* source,
                        std::byte* target) {
  if (axis == column.shape.size()) {
    std::memcpy(target, source, column.element.width);
    return target + column.element.width;
  }
  for (std::int64_t i = 0; i < column.shape[axis]; ++i) {
    target = copy_strided(column, axis + 1, source + i * column.strides[axis], target);
  }
  return target;
}

/// As it is stored, but in C order.
void copy_row(const ArrayColumn& column, std::uint64_t row, std::span<std::byte> target) {
  if (target.empty()) {
    return;
  }
  const std::uint64_t offset = column.start + row * column.row_stride;
  const std::uint8_t* all = column.region->resident();
  if (all == nullptr) {
    std::memcpy(target.data(), column.region->view(offset, target.size()).data(), target.size());
  } else if (column.strides.empty()) {
    std::memcpy(target.data(), all + offset, target.size());
  } else {
    copy_strided(column, 0, all + offset, target.data());
  }
}

void read_numbers(const ArrayColumn& column, std::uint64_t row, std::span<std::byte> target) {
  copy_row(column, row, target);
  make_native(target, *column.element.dtype, column.element.big_endian);
}

std::int64_t read_label(const ArrayColumn& column, std::uint64_t row) {
  std::array<std::byte, 8> bytes{};
  read_numbers(column, row, std::span(bytes).first(column.element.width));
  return element_at(bytes.data(), *column.element.dtype).as_int();
}

std::string from_utf32(std::string_view units, bool big_endian) {
  std::string text;
  for (ByteCursor reader(units); !reader.done();) {
    auto code = reader.number<std::uint32_t>();
    code = big_endian ? __builtin_bswap32(code) : code;
    if (code > 0x10ffff) {
      throw Unreadable("a character in it is not Unicode");
    }
    const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>((more == 0 ? 0 : 0xff80U >> more) | code >> (6 * more));
    for (int shift = 6 * (more - 1); shift >= 0; shift -= 6) {
      text += static_cast<char>(0x80 | (code >> shift & 0x3f));
    }
  }
  return text;
}

/// Nested lists of text or bytes, without the zeros that pad them.
Value strings_in(const ArrayColumn& column, std::size_t axis, ByteCursor& reader) {
  if (axis < column.shape.size()) {
    List items;
    for (std::int64_t i = 0; i < column.shape[axis]; ++i) {
      items.push_back(strings_in(column, axis + 1, reader));
    }
    return items;
  }
  const NpyField& element = column.element;
  const std::string_view stored = reader.take(element.width);
  std::string text =
      element.kind == 'U' ? from_utf32(stored, element.big_endian) : std::string(stored);
  text.resize(text.find_last_not_of('\0') + 1);
  return element.kind == 'U' ? Value(std::move(text)) : Value(Buffer::copy_of(text));
}

Value read_row(const ArrayColumn& column, std::uint64_t row) {
  column.region->check();
  if (column.is_label) {
    return read_label(column, row);
  }
  if (column.element.dtype) {
    Tensor tensor = Tensor::empty(column.shape, *column.element.dtype);
    read_numbers(column, row, {tensor.raw_data(), tensor.nbytes()});
    return tensor;
  }
  std::string stored(row_bytes(column), '\0');
  copy_row(column, row, std::as_writable_bytes(std::span(stored)));
  try {
    ByteCursor reader(stored);
    return strings_in(column, 0, reader);
  } catch (const Unreadable& error) {
    throw DataError(fmt::format("row {} of {} is damaged: {}.", row,
                                column.region->file().subject(), error.what()));
  }
}

std::string describe_rows(const ArrayTable& table) {
  std::string text;
  for (const ArrayColumn& column : table) {
    const NpyField& element = column.element;
    text += fmt::format(
        "{}{}: {} {}", text.empty() ? "" : ", ", quote(column.name),
        element.dtype ? name_of(*element.dtype) : (element.kind == 'U' ? "text" : "bytes"),
        to_string(column.shape));
  }
  return text;
}

void check_column(const ArrayColumn& column, const ArrayColumn& first, const std::string& path) {
  const NpyField& element = column.element;
  const bool is_string = (element.kind == 'U' || element.kind == 'S') && element.width > 0 &&
                         element_count(column.shape) > 0;
  if (!element.dtype && !is_string) {
    throw DataError(fmt::format(
        "column {} of {} has the dtype {}, which is not read. Leave it out with columns=.",
        quote(column.name), quote(path), quote(element.type.substr(0, 80))));
  }
  if (column.rows != first.rows) {
    throw DataError(fmt::format(
        "the arrays of {} differ in length: {} has {} rows, and {} has {}. Choose arrays of one "
        "length with columns=.",
        quote(path), quote(first.name), with_commas(first.rows), quote(column.name),
        with_commas(column.rows)));
  }
  check_member_size(column.region->file(), row_bytes(column));
}

ArrayTable chosen(ArrayTable table, const OpenOptions& options, const std::string& path) {
  std::vector<std::string> names;
  for (const ArrayColumn& column : table) {
    names.push_back(column.name);
  }
  ArrayTable result;
  for (const std::size_t place : choose_columns(names, options.columns, quote(path))) {
    result.push_back(table[place]);
    check_column(result.back(), result.front(), path);
  }
  if (result.empty()) {
    throw DataError(quote(path) + " holds no array with rows.");
  }
  return result;
}

class ArrayRows final : public SourceRows {
 public:
  ArrayRows(const Source& source, std::vector<ArrayTable> tables) : SourceRows(source) {
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < tables.size(); ++i) {
      const ArrayTable& table =
          tables_.emplace_back(chosen(std::move(tables[i]), source.options, source.paths[i]));
      if (describe_rows(table) != describe_rows(tables_.front())) {
        throw DataError(fmt::format(
            "the rows of {} ({}) differ from those of {} ({}). Open the files apart, and zip or "
            "concat them.",
            quote(source.paths[i]), describe_rows(table), quote(source.paths.front()),
            describe_rows(tables_.front())));
      }
      files_.add(table.front().rows);
      for (const ArrayColumn& column : table) {
        bytes += column.rows * column.row_stride;
      }
    }
    for (const ArrayTable& table : tables_) {
      for (const ArrayColumn& column : table) {
        if (bytes <= kMostHeldBytes || !column.strides.empty()) {
          column.region->hold();
        }
      }
    }
  }

  std::string identity() const override {
    const std::int64_t stride = source_.options.stride;
    return SourceRows::identity() + (tables_.empty() ? "" : "; " + describe_rows(tables_.front())) +
           (stride == 0 ? "" : fmt::format("; stride {}", stride));
  }

  Value get(std::uint64_t index, const Place& /*place*/) const override {
    const auto [file, row] = files_.find(index);
    Dict sample;
    sample.reserve(tables_[file].size());
    for (const ArrayColumn& column : tables_[file]) {
      sample.emplace_back(column.name, read_row(column, row));
    }
    return sample;
  }

  std::optional<Value> gather(std::span<const std::int64_t> indices,
                              Allocator& allocator) const override {
    std::vector<Starts::Spot> spots;
    spots.reserve(indices.size());
    for (const std::int64_t index : indices) {
      if (index < 0 || static_cast<std::uint64_t>(index) >= size()) {
        return std::nullopt;
      }
      spots.push_back(files_.find(static_cast<std::uint64_t>(index)));
    }
    if (spots.empty() || !can_gather(spots)) {
      return std::nullopt;
    }
    Dict batch;
    for (std::size_t field = 0; field < tables_.front().size(); ++field) {
      batch.emplace_back(tables_.front()[field].name, stack(field, spots, allocator));
    }
    return batch;
  }

  void expect(std::uint64_t index, Key /*epoch*/) const override {
    const auto [file, row] = files_.find(index);
    for (const ArrayColumn& column : tables_[file]) {
      column.region->expect(column.start + row * column.row_stride, row_bytes(column));
    }
  }

 private:
  bool can_gather(const std::vector<Starts::Spot>& spots) const {
    std::vector<std::size_t> files(spots.size());
    std::ranges::transform(spots, files.begin(), &Starts::Spot::part);
    std::ranges::sort(files);
    files.erase(std::unique(files.begin(), files.end()), files.end());
    try {
      for (const std::size_t file : files) {
        for (const ArrayColumn& column : tables_[file]) {
          if (!column.element.dtype || column.region->resident() == nullptr) {
            return false;
          }
          column.region->check();
        }
      }
    } catch (const Error&) {
      return false;  // `get` throws it again, for the samples that it concerns.
    }
    return true;
  }

  Tensor stack(std::size_t field, const std::vector<Starts::Spot>& spots,
               Allocator& allocator) const {
    const ArrayColumn& first = tables_.front()[field];
    Tensor tensor = Tensor::empty(first.shape.prepended(static_cast<std::int64_t>(spots.size())),
                                  first.is_label ? DType::int64 : *first.element.dtype, allocator);
    const std::size_t step = tensor.nbytes() / spots.size();
    std::byte* target = tensor.raw_data();
    constexpr std::size_t kAhead = 4;
    const std::size_t stored = first.strides.empty() ? row_bytes(first) : 0;
    for (std::size_t i = 0; i < spots.size(); ++i) {
      if (i + kAhead < spots.size()) {
        const Starts::Spot later = spots[i + kAhead];
        const ArrayColumn& from = tables_[later.part][field];
        prefetch_row(from.region->resident() + from.start + later.row * from.row_stride, stored);
      }
      const auto [file, row] = spots[i];
      const ArrayColumn& column = tables_[file][field];
      if (column.is_label) {
        const std::int64_t label = read_label(column, row);
        std::memcpy(target, &label, sizeof label);
      } else {
        read_numbers(column, row, {target, step});
      }
      target += step;
    }
    return tensor;
  }

  std::vector<ArrayTable> tables_;
};

}  // namespace

StagePtr array_rows(const Source& source, std::vector<ArrayTable> tables) {
  return std::make_shared<ArrayRows>(source, std::move(tables));
}

}  // namespace hr
