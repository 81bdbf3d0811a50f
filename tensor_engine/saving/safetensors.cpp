#include "tensor_engine/saving/safetensors.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <set>
#include <stdexcept>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/core/accelerator.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::safetensors {
namespace {

static_assert(std::endian::native == std::endian::little, "the elements are stored as they lie");

constexpr std::uint64_t kLengthBytes = 8;
constexpr std::size_t kChunk = std::size_t{16} << 20;

using Code = std::pair<DType, std::string_view>;
constexpr std::array<Code, 14> kCodes{{{DType::boolean, "BOOL"},
                                       {DType::uint8, "U8"},
                                       {DType::uint16, "U16"},
                                       {DType::uint32, "U32"},
                                       {DType::uint64, "U64"},
                                       {DType::int8, "I8"},
                                       {DType::int16, "I16"},
                                       {DType::int32, "I32"},
                                       {DType::int64, "I64"},
                                       {DType::float16, "F16"},
                                       {DType::bfloat16, "BF16"},
                                       {DType::float32, "F32"},
                                       {DType::float64, "F64"},
                                       {DType::complex64, "C64"}}};

/// Calls `body(offset, bytes)` for each piece of a contiguous tensor, and notices Ctrl-C between.
template <class Body>
void in_chunks(const Tensor& tensor, const Body& body) {
  for (std::size_t at = 0; at < tensor.nbytes(); at += kChunk) {
    check_cancelled();
    body(at, std::span(reinterpret_cast<std::uint8_t*>(tensor.raw_data()) + at,
                       std::min(kChunk, tensor.nbytes() - at)));
  }
}

std::string header_of(const Contents& contents, const std::vector<std::uint64_t>& offsets) {
  std::string header = "{" + json_string(kMetadataKey) + ":{";
  for (const auto& [key, text] : contents.metadata) {
    header += (header.back() == '{' ? "" : ",") + json_string(key) + ":" + json_string(text);
  }
  header += '}';
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const auto& [name, tensor] = contents.tensors[i];
    const auto* code = std::ranges::find(kCodes, tensor.dtype(), &Code::first);
    if (code == kCodes.end() || tensor.shape().size() > kMostDimensions) {
      throw std::invalid_argument(
          fmt::format("{} is {} with {} dimensions, which safetensors cannot hold: the limit is {}",
                      quote(name), name_of(tensor.dtype()), tensor.dim(), kMostDimensions));
    }
    header += fmt::format(R"(,{}:{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})",
                          json_string(name), code->second, to_string(tensor.shape()), offsets[i],
                          offsets[i] + tensor.nbytes());
  }
  header += '}';
  header.append((kLengthBytes - header.size() % kLengthBytes) % kLengthBytes, ' ');
  if (header.size() > kLongestHeader) {
    throw std::invalid_argument(
        fmt::format("the names, numbers and strings take {} bytes, and safetensors has room for "
                    "{}. Put long lists in tensors.",
                    with_commas(header.size()), with_commas(kLongestHeader)));
  }
  return header;
}

template <class... T>
void expect(bool condition, fmt::format_string<T...> message, T&&... values) {
  if (!condition) {
    throw DataError(fmt::format(message, std::forward<T>(values)...));
  }
}

/// The text of the header. It also recognises the files that are most often taken for ours.
std::string read_header(const Source& source, std::uint64_t size) {
  std::array<std::uint8_t, 32> first{};
  const std::size_t known = std::min<std::uint64_t>(size, first.size());
  source(0, {first.data(), known});
  const std::string_view start(reinterpret_cast<const char*>(first.data()), known);
  expect(size > kLengthBytes, "is cut short, or is not a safetensors file: it has {} bytes.", size);
  std::uint64_t length = 0;
  std::copy_n(first.data(), kLengthBytes, reinterpret_cast<std::uint8_t*>(&length));
  if (first[kLengthBytes] != '{' || length > kLongestHeader) {
    const bool pickle = first[0] == 0x80 && first[1] >= 2 && first[1] <= 5;
    expect(!pickle && !start.starts_with("PK\3\4"),
           "is a {}, as torch.save writes, and not a safetensors file. headrace runs no pickle: "
           "convert it with hr.save(torch.load(path), new_path).",
           pickle ? "pickle" : "zip archive");
    expect(first[kLengthBytes] == '{', "is not a safetensors file: it starts with {}.",
           quote(start));
    throw DataError(fmt::format("claims a header of {} bytes, and safetensors allows {}.",
                                with_commas(length), with_commas(kLongestHeader)));
  }
  expect(length <= size - kLengthBytes, "is cut short: it ends at byte {} of a header of {}.",
         with_commas(size - kLengthBytes), with_commas(length));
  std::string header(length, '\0');
  source(kLengthBytes, {reinterpret_cast<std::uint8_t*>(header.data()), header.size()});
  return header;
}

struct Entry {
  std::string_view name;
  DType dtype{};
  Dims shape;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

Dims sizes_in(simdjson::dom::element entry, std::string_view name, std::string_view field) {
  simdjson::dom::array array;
  bool valid = entry[field].get(array) == simdjson::SUCCESS && array.size() <= kMostDimensions;
  Dims sizes;
  for (std::size_t i = 0; valid && i < array.size(); ++i) {
    std::int64_t size = -1;
    valid = array.at(i).get(size) == simdjson::SUCCESS && size >= 0;
    sizes.push_back(size);
  }
  expect(valid, "is damaged: the {} of tensor {} is not a list of at most {} sizes.", field,
         quote(name), kMostDimensions);
  return sizes;
}

Entry entry_of(std::string_view name, simdjson::dom::element fields) {
  std::string_view given;
  expect(fields["dtype"].get(given) == simdjson::SUCCESS, "is damaged: tensor {} has no dtype.",
         quote(name));
  const auto* code = std::ranges::find(kCodes, given, &Code::second);
  expect(code != kCodes.end(), "has a tensor {} of dtype {}, which headrace lacks.", quote(name),
         quote(given));
  const Dims shape = sizes_in(fields, name, "shape");
  const Dims offsets = sizes_in(fields, name, "data_offsets");
  std::int64_t bytes = 0;
  try {
    bytes = element_count(shape) * static_cast<std::int64_t>(item_size(code->first));
  } catch (const std::invalid_argument& error) {
    throw DataError(fmt::format("is damaged: in tensor {}, {}.", quote(name), error.what()));
  }
  expect(offsets.size() == 2 && offsets[1] - offsets[0] == bytes,
         "is damaged: tensor {} is {} {}, which takes {} bytes, but its data_offsets are {}.",
         quote(name), given, to_string(shape), with_commas(bytes), to_string(offsets));
  return {name, code->first, shape, static_cast<std::uint64_t>(offsets[0]),
          static_cast<std::uint64_t>(offsets[1])};
}

void read_metadata(simdjson::dom::element element, Contents& contents) {
  if (element.is_null()) {
    return;
  }
  simdjson::dom::object fields;
  expect(element.get(fields) == simdjson::SUCCESS, "is damaged: its metadata is not an object.");
  for (const auto [key, value] : fields) {
    std::string_view text;
    expect(value.get(text) == simdjson::SUCCESS && contents.metadata.emplace(key, text).second,
           "is damaged: its metadata {} is not one string.", quote(key));
  }
}

/// Each byte after the header must belong to exactly one tensor.
void check_coverage(std::vector<Entry> entries, std::uint64_t size) {
  std::ranges::sort(entries, {}, [](const Entry& e) { return std::pair(e.begin, e.end); });
  std::uint64_t reached = 0;
  for (const Entry& entry : entries) {
    expect(entry.begin == reached, "is damaged: tensor {} {}.", quote(entry.name),
           entry.begin < reached ? "overlaps another" : "starts after a gap");
    expect(entry.end <= size, "is cut short: it ends inside tensor {}, and {} bytes are missing.",
           quote(entry.name), with_commas(entries.back().end - size));
    reached = entry.end;
  }
  expect(reached == size, "is damaged: {} bytes follow its last tensor.",
         with_commas(size - reached));
}

}  // namespace

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < 0x20) {
      json += fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else if (letter == '"' || letter == '\\') {
      json += {'\\', letter};
    } else {
      json += letter;
    }
  }
  json += '"';
  return json;
}

void write(const Contents& contents, const Sink& sink) {
  // With the widest elements first, each tensor is aligned for readers that map the file.
  std::vector<std::size_t> order(contents.tensors.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::pair(~item_size(contents.tensors[i].second.dtype()), i);
  });
  std::vector<std::uint64_t> offsets(order.size());
  std::int64_t total = 0;
  for (const std::size_t i : order) {
    offsets[i] = total;
    if (__builtin_add_overflow(total, contents.tensors[i].second.nbytes(), &total)) {
      throw std::invalid_argument("the tensors are too large for any file");
    }
  }
  const std::string header = header_of(contents, offsets);
  const std::uint64_t length = header.size();
  sink({reinterpret_cast<const std::uint8_t*>(&length), kLengthBytes});
  for (std::size_t at = 0; at < header.size(); at += kChunk) {
    sink({reinterpret_cast<const std::uint8_t*>(header.data()) + at,
          std::min(kChunk, header.size() - at)});
  }
  const NoGradGuard unrecorded;
  for (const std::size_t i : order) {
    in_chunks(on_host(contents.tensors[i].second).contiguous(),
              [&](std::size_t /*offset*/, std::span<std::uint8_t> bytes) { sink(bytes); });
  }
}

Contents read(const Source& source, std::uint64_t size) {
  const std::string header = read_header(source, size);
  simdjson::dom::parser parser;
  simdjson::dom::object root;
  const simdjson::error_code error = parser.parse(header).get(root);
  expect(error == simdjson::SUCCESS, "is damaged: its header is not valid JSON ({}).",
         simdjson::error_message(error));
  Contents contents;
  std::vector<Entry> entries;
  std::set<std::string_view> names;
  for (const auto [name, fields] : root) {
    expect(names.insert(name).second, "is damaged: its header has {} twice.", quote(name));
    if (name == kMetadataKey) {
      read_metadata(fields, contents);
    } else {
      entries.push_back(entry_of(name, fields));
    }
  }
  const std::uint64_t start = kLengthBytes + header.size();
  check_coverage(entries, size - start);
  for (const Entry& entry : entries) {
    const Tensor tensor = Tensor::empty(entry.shape, entry.dtype);
    in_chunks(tensor, [&](std::size_t offset, std::span<std::uint8_t> bytes) {
      source(start + entry.begin + offset, bytes);
      if (entry.dtype == DType::boolean) {
        // Kernels rely on a bool being 0 or 1.
        std::ranges::replace_if(bytes, [](std::uint8_t byte) { return byte > 1; }, 1);
      }
    });
    contents.tensors.emplace_back(entry.name, tensor);
  }
  return contents;
}

}  // namespace hr::safetensors
