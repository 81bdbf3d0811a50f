/// The IDX files of MNIST and its kin, as a dataset.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "datapipes/codecs/npy.h"
#include "datapipes/formats/records/array_rows.h"
#include "datapipes/formats/records/bytes.h"
#include "datapipes/formats/records/formats.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

constexpr std::size_t kMostAxes = 8;

/// A file starts with two zeros, the code of its type, and its number of axes.
std::optional<DType> dtype_in(std::string_view head) {
  if (head.size() < 4 || head[0] != 0 || head[1] != 0 || head[3] < 1 ||
      static_cast<std::size_t>(head[3]) > kMostAxes) {
    return std::nullopt;
  }
  switch (head[2]) {
    case 0x08:
      return DType::uint8;
    case 0x09:
      return DType::int8;
    case 0x0b:
      return DType::int16;
    case 0x0c:
      return DType::int32;
    case 0x0d:
      return DType::float32;
    case 0x0e:
      return DType::float64;
    default:
      return std::nullopt;
  }
}

ArrayColumn read_array(const std::string& path) {
  const auto region = std::make_shared<Region>(seekable(File::at(path)));
  const Buffer head = region->view(0, std::min(region->size(), 4 + 4 * kMostAxes));
  const std::optional<DType> dtype = dtype_in(head.view());
  if (!dtype || head.size() < 4 + 4 * std::size_t{head.data()[3]}) {
    throw DataError(quote(path) + " does not start with the header of an IDX file.");
  }
  const std::size_t axes = head.data()[3];
  const std::uint64_t start = 4 + 4 * axes;
  Dims shape;
  auto bytes = static_cast<std::int64_t>(item_size(*dtype));
  bool overflows = false;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    shape.push_back(__builtin_bswap32(load<std::uint32_t>(head.data() + 4 + 4 * axis)));
    overflows |= __builtin_mul_overflow(bytes, std::max<std::int64_t>(shape[axis], 1), &bytes) ||
                 std::cmp_greater(bytes, kMostArrayBytes);
  }
  const std::uint64_t held = region->size() - start;
  if (overflows || held != static_cast<std::uint64_t>(element_count(shape)) * item_size(*dtype)) {
    throw DataError(fmt::format(
        "{} is cut short or damaged: its {} bytes of data are not a {} array of shape {}.",
        quote(path), with_commas(held), name_of(*dtype), to_string(shape)));
  }
  ArrayColumn column{.name = axes == 3 ? "image" : "data",
                     .region = region,
                     .element = {.dtype = dtype, .big_endian = true, .width = item_size(*dtype)},
                     .rows = static_cast<std::uint64_t>(shape[0]),
                     .shape = axes == 3 ? shape.without(0).prepended(1) : shape.without(0),
                     .start = start};
  column.row_stride = static_cast<std::uint64_t>(element_count(column.shape)) * item_size(*dtype);
  column.is_label = axes == 1 && kind_of(*dtype) != DTypeKind::floating;
  column.name = column.is_label ? "label" : column.name;
  return column;
}

std::string without_gz(const std::string& path) {
  return path.substr(0, path.size() - (path.ends_with(".gz") ? 3 : 0));
}

/// What the labels of "train-images-idx3-ubyte.gz" may be called, the likeliest first.
std::vector<std::string> label_paths(const std::string& images) {
  std::string path = without_gz(images);
  const std::size_t word = path.rfind("images");
  if (word == std::string::npos || word < path.size() - base_name(path).size()) {
    return {};
  }
  path.replace(word, 6, "labels");
  const std::size_t axes = path.find("idx3", word);
  std::vector<std::string> paths;
  for (const char count : {'1', '2'}) {  // QMNIST has a row of labels for each image.
    std::string named = path;
    if (axes != std::string::npos) {
      named.replace(axes + 3, count == '1' ? 1 : std::string::npos, count == '1' ? "1" : "2-int");
    }
    paths.push_back(named);
    paths.push_back(named + ".gz");
  }
  if (images.ends_with(".gz") && is_url(images)) {
    std::swap(paths[0], paths[1]);
  }
  return paths;
}

StagePtr open_idx(const Source& source) {
  const std::set<std::string> given(source.paths.begin(), source.paths.end());
  std::set<std::string> labels;
  for (const std::string& path : source.paths) {
    std::ranges::copy(label_paths(path), std::inserter(labels, labels.end()));
  }
  Source pairs = source;
  pairs.paths.clear();
  std::vector<ArrayTable> tables;
  for (const std::string& path : source.paths) {
    // torchvision keeps each download beside what it unpacked from it.
    if (labels.contains(path) || (path.ends_with(".gz") && given.contains(without_gz(path)))) {
      continue;
    }
    pairs.paths.push_back(path);
    ArrayTable& table = tables.emplace_back(1, read_array(path));
    const std::vector<std::string> candidates = label_paths(path);
    auto found = std::ranges::find_if(candidates, [&](auto& name) { return given.contains(name); });
    found = found == candidates.end() ? std::ranges::find_if(candidates, path_exists) : found;
    if (found != candidates.end()) {
      ArrayColumn& column = table.emplace_back(read_array(*found));
      column.name = "label";
      if (column.rows != table.front().rows) {
        throw DataError(fmt::format("{} has {} images, but {} has {} labels.", quote(path),
                                    with_commas(table.front().rows), quote(*found),
                                    with_commas(column.rows)));
      }
    }
  }
  return array_rows(pairs, std::move(tables));
}

bool is_idx(const std::string& path, std::string_view head) {
  // Four bytes are a weak mark, which tokens may spell by chance.
  return dtype_in(head) && !kTokensFormat.recognises(path, head);
}

}  // namespace

const Format kIdxFormat{"idx", is_idx, open_idx};

}  // namespace hr
