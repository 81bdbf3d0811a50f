/// .npy and .npz files, and flat files of tokens, as datasets.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/archives/archive.h"
#include "datapipes/formats/file_names.h"
#include "datapipes/formats/records/array_rows.h"
#include "datapipes/formats/records/formats.h"
#include "datapipes/formats/records/rows.h"
#include "datapipes/storage/path.h"
#include "datapipes/streams/expansion.h"
#include "datapipes/streams/memory.h"
#include "datapipes/streams/zip_member.h"

namespace hr {
namespace {

NpyHeader header_of(const Region& region) {
  const std::string subject = region.file().subject();
  const auto head = [&](std::uint64_t count) {
    return region.view(0, std::min(count, region.size()));
  };
  Buffer bytes = head(4096);
  if (const std::uint64_t size = npy_data_offset(bytes.view(), subject); size > bytes.size()) {
    bytes = head(size);
  }
  return parse_npy_header(bytes.view(), region.size(), subject);
}

ArrayColumn column_of(const NpyHeader& header, const NpyField& field) {
  ArrayColumn column{.element = field,
                     .rows = static_cast<std::uint64_t>(header.shape[0]),
                     .shape = header.shape.without(0),
                     .start = header.data_offset + field.offset};
  if ((field.kind == 'M' || field.kind == 'm') && field.width == 8) {
    column.element.dtype = DType::int64;
  }
  const std::size_t axes = header.shape.size();
  Dims strides = header.shape;
  auto step = static_cast<std::int64_t>(header.item_bytes);
  for (std::size_t i = 0; i < axes; ++i) {
    const std::size_t axis = header.fortran ? i : axes - 1 - i;
    strides[axis] = step;
    step *= header.shape[axis];
  }
  column.row_stride = static_cast<std::uint64_t>(strides[0]);
  column.strides = strides.without(0);
  const Dims inner = contiguous_strides(field.shape);
  for (std::size_t axis = 0; axis < field.shape.size(); ++axis) {
    column.shape.push_back(field.shape[axis]);
    column.strides.push_back(inner[axis] * static_cast<std::int64_t>(field.width));
  }
  if (axes == 1 || !(header.fortran || header.structured)) {
    column.strides = {};
  }
  return column;
}

/// Adds nothing for an array without axes. The fields of a structured one follow `prefix`.
void add_columns(const File& file, const std::string& name, const std::string& prefix,
                 ArrayTable& table) {
  check_cancelled();
  const auto region = std::make_shared<Region>(file);
  const NpyHeader header = header_of(*region);
  if (header.shape.empty()) {
    return;
  }
  for (const NpyField& field : header.fields) {
    try {
      ArrayColumn& column = table.emplace_back(column_of(header, field));
      element_count(column.shape);
      column.name = header.structured ? prefix + field.name : name;
      column.region = region;
    } catch (const std::invalid_argument&) {
      throw DataError(file.subject() + " has a .npy header with a shape that is too large.");
    }
  }
}

/// Turns a column of single tokens into one of windows.
void cut_into_sequences(ArrayColumn& column, const OpenOptions& options) {
  if (options.sequence_length <= 0 || options.stride < 0) {
    throw std::invalid_argument(fmt::format(
        "{} is read as tokens, so sequence_length= must say how many make a sample, and stride=, "
        "if given, how far apart samples start. Both are positive.",
        column.region->file().subject()));
  }
  const auto length = static_cast<std::uint64_t>(options.sequence_length);
  const auto stride = options.stride == 0 ? length : static_cast<std::uint64_t>(options.stride);
  column.name = "tokens";
  column.row_stride = std::min(stride, column.rows) * column.element.width;
  column.rows = column.rows < length ? 0 : (column.rows - length) / stride + 1;
  column.shape = {options.sequence_length};
}

StagePtr sequences(const Source& source, std::vector<ArrayTable> tables) {
  bool any = false;
  for (ArrayTable& table : tables) {
    cut_into_sequences(table.front(), source.options);
    any = any || table.front().rows > 0;
  }
  if (!any && !tables.empty()) {
    throw DataError(fmt::format("{} has fewer tokens than one sample, which has {}.",
                                quote(source.paths.front()), source.options.sequence_length));
  }
  return array_rows(source, std::move(tables));
}

StagePtr open_npy(const Source& source) {
  const bool tokens = source.options.sequence_length != 0 || source.options.stride != 0;
  std::vector<ArrayTable> tables;
  for (const std::string& path : source.paths) {
    ArrayTable& table = tables.emplace_back();
    add_columns(seekable(File::at(path)), "data", "", table);
    if (tokens && (table.size() != 1 || !table[0].shape.empty() || !table[0].element.dtype ||
                   table[0].row_stride != table[0].element.width)) {
      throw std::invalid_argument("sequence_length= needs numbers along one axis, which " +
                                  quote(path) + " does not hold.");
    }
  }
  return tokens ? sequences(source, std::move(tables)) : array_rows(source, std::move(tables));
}

DType dtype_of_tokens(const Source& source) {
  for (int number = 0; number < kDTypeCount; ++number) {
    if (name_of(static_cast<DType>(number)) == source.options.dtype) {
      return static_cast<DType>(number);
    }
  }
  throw std::invalid_argument(fmt::format(
      "a flat file of tokens does not say their type, so dtype= must, as \"uint16\" or \"int32\"{}",
      source.options.dtype.empty() ? "." : "; " + quote(source.options.dtype) + " is not one."));
}

StagePtr open_tokens(const Source& source) {
  const DType dtype = dtype_of_tokens(source);
  const std::uint64_t width = item_size(dtype);
  std::vector<ArrayTable> tables;
  for (const std::string& path : source.paths) {
    check_cancelled();
    const auto region = std::make_shared<Region>(seekable(File::at(path), false));
    if (region->size() % width != 0) {
      throw DataError(fmt::format(
          "{} has {} bytes, which is no whole number of {} tokens. It is cut short, or of another "
          "dtype.",
          quote(path), with_commas(region->size()), name_of(dtype)));
    }
    tables.push_back({{.region = region,
                       .element = {.dtype = dtype, .width = width},
                       .rows = region->size() / width}});
  }
  return sequences(source, std::move(tables));
}

std::string split_named(std::string_view word) {
  const std::string lower = lower_case(word);
  if (lower == "val" || lower == "valid" || lower == "validation") {
    return "val";
  }
  return lower == "train" || lower == "test" ? lower : "";
}

struct Member {
  File file;
  std::string name;
  std::string split;
  /// "x" of "x_train", and "images" of "val_images".
  std::string name_in_split;
};

/// Unpacking a stored member would read all of it, only to verify its checksum.
File in_place(File member) {
  if (!member.packing || member.packing->method != Packing::Method::stored) {
    return member;
  }
  const std::uint64_t size = std::exchange(member.packing, std::nullopt)->unpacked_size;
  const FileReader reader(member);
  const Buffer header = reader.read_at(0, kZipLocalSize);
  const std::uint64_t start = zip_data_offset(header.view());
  if (!header.view().starts_with(kZipLocalHeader) || saturated_sum(start, size) > reader.size()) {
    throw DataError(member.subject() + " is damaged: it is not where the directory says.");
  }
  return range_of(std::move(member), start, size);
}

Member member_of(File file) {
  const std::string name = file.name.substr(0, file.name.size() - 4);
  const std::size_t first = name.find('_');
  if (first == std::string::npos) {
    const std::string split = split_named(name);
    return {std::move(file), name, split, "data"};
  }
  const std::size_t last = name.rfind('_');
  if (const std::string split = split_named(name.substr(last + 1)); !split.empty()) {
    return {std::move(file), name, split, name.substr(0, last)};
  }
  return {std::move(file), name, split_named(name.substr(0, first)), name.substr(first + 1)};
}

/// With only those of the split, under their names in it, if the names tell of splits.
std::vector<Member> members_of(const std::string& path, const OpenOptions& options) {
  std::vector<Member> members;
  std::set<std::string> splits;
  const std::unique_ptr<Archive> archive =
      open_archive(seekable(File::at(path), false), ArchiveKind::zip);
  while (std::optional<File> file = archive->next()) {
    if (file->name.ends_with(".npy")) {
      splits.insert(members.emplace_back(member_of(std::move(*file))).split);
    }
  }
  splits.erase("");
  if (splits.empty() ||
      (options.split.empty() && (splits.size() == 1 || !options.columns.empty()))) {
    return members;
  }
  const std::string split = split_named(options.split);
  if (!splits.contains(split)) {
    throw std::invalid_argument(
        fmt::format("{} holds the splits {}. Choose one of them with split=.", quote(path),
                    quoted_names({splits.begin(), splits.end()})));
  }
  std::erase_if(members, [&](const Member& member) { return member.split != split; });
  for (Member& member : members) {
    member.name = member.name_in_split;
  }
  return members;
}

StagePtr open_npz(const Source& source) {
  const std::vector<std::string>& wanted = source.options.columns;
  std::vector<ArrayTable> tables;
  for (const std::string& path : source.paths) {
    ArrayTable& table = tables.emplace_back();
    for (const Member& member : members_of(path, source.options)) {
      const std::string prefix = member.name + ".";
      const auto names_it = [&](const std::string& column) {
        return column == member.name || column.starts_with(prefix);
      };
      if (wanted.empty() || std::ranges::any_of(wanted, names_it)) {
        add_columns(in_place(member.file), member.name, prefix, table);
      } else {
        // Left unread, but listed if a column is not found.
        table.push_back({.name = member.name});
      }
    }
  }
  return array_rows(source, std::move(tables));
}

bool is_npy(const std::string& /*path*/, std::string_view head) {
  return head.starts_with(kNpyMagic);
}

bool is_npz(const std::string& path, std::string_view head) {
  // A zip of samples may start with an array too, so where there is an extension, that decides.
  const std::string extension = content_extension(path);
  const std::string_view first =
      head.substr(std::min(kZipLocalSize, head.size()), number_at(head, 26, 2));
  return head.starts_with(kZipLocalHeader) &&
         (extension == "npz" || (extension.empty() && first.ends_with(".npy")));
}

bool is_tokens(const std::string& path, std::string_view /*head*/) {
  const std::string extension = content_extension(path);
  return extension == "bin" || extension == "tokens";
}

}  // namespace

const Format kNpyFormat{"npy", is_npy, open_npy};
const Format kNpzFormat{"npz", is_npz, open_npz};
const Format kTokensFormat{"tokens", is_tokens, open_tokens};

}  // namespace hr
