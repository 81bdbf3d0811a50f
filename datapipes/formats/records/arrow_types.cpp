#include "datapipes/formats/records/arrow_types.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "datapipes/codecs/json.h"
#include "datapipes/formats/records/bytes.h"

namespace hr {
namespace {

using Layout = ArrowType::Layout;

struct Code {
  /// How a format string starts. The first that fits counts.
  std::string_view start;
  Layout layout;
  DType dtype = DType::boolean;
};

constexpr auto kCodes = std::to_array<Code>({
    {"n", Layout::null},
    {"b", Layout::boolean},
    {"c", Layout::number, DType::int8},
    {"C", Layout::number, DType::uint8},
    {"s", Layout::number, DType::int16},
    {"S", Layout::number, DType::uint16},
    {"i", Layout::number, DType::int32},
    {"I", Layout::number, DType::uint32},
    {"l", Layout::number, DType::int64},
    {"L", Layout::number, DType::uint64},
    {"e", Layout::number, DType::float16},
    {"f", Layout::number, DType::float32},
    {"g", Layout::number, DType::float64},
    // Dates, times and durations are counts of their unit.
    {"tdD", Layout::number, DType::int32},
    {"tts", Layout::number, DType::int32},
    {"ttm", Layout::number, DType::int32},
    {"td", Layout::number, DType::int64},
    {"tt", Layout::number, DType::int64},
    {"ts", Layout::number, DType::int64},
    {"tD", Layout::number, DType::int64},
    {"d:", Layout::decimal},
    {"z", Layout::binary, DType::int32},
    {"u", Layout::binary, DType::int32},
    {"Z", Layout::binary, DType::int64},
    {"U", Layout::binary, DType::int64},
    {"v", Layout::binary_view},
    {"w:", Layout::fixed_binary},
    {"+l", Layout::list, DType::int32},
    {"+L", Layout::list, DType::int64},
    {"+vl", Layout::list_view, DType::int32},
    {"+vL", Layout::list_view, DType::int64},
    {"+w:", Layout::fixed_list},
    {"+m", Layout::map, DType::int32},
    {"+s", Layout::structure},
});

/// The numbers of "19,10,128".
std::vector<int> parameters_in(std::string_view text) {
  std::vector<int> numbers;
  for (const char* at = text.data(); at != text.data() + text.size();) {
    int number = 0;
    const auto result = std::from_chars(at, text.data() + text.size(), number);
    at = result.ec == std::errc() ? result.ptr : at + 1;
    if (result.ec == std::errc()) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

bool is_list(const ArrowType& type) {
  return type.layout == Layout::list || type.layout == Layout::list_view ||
         type.layout == Layout::fixed_list;
}

int lists_in(const ArrowType& type) {
  return is_list(type) ? 1 + lists_in(type.children.front()) : 0;
}

/// Lists of lists are ragged, unless the inner have a fixed size or the whole is a declared array.
bool makes_tensor(const ArrowType& list, HubFeature feature) {
  const ArrowType& item = list.children.front();
  if (item.layout == Layout::number || item.layout == Layout::boolean) {
    return true;
  }
  const bool regular = item.layout == Layout::fixed_list ||
                       (item.layout == Layout::list && lists_in(list) <= feature.array_axes());
  return regular && item.is_tensor && item.shape.empty();
}

void read_tensor_shape(const ArrowSchema& schema, ArrowType& type) {
  const Value description = decode_json(metadata_of(schema, "ARROW:extension:metadata"), "a shape");
  try {
    for (const Value& size : description["shape"].items()) {
      type.axes.push_back(static_cast<std::int64_t>(type.shape.size()));
      type.shape.push_back(size.as_int());
    }
    if (const Value* order = description.find("permutation");
        order != nullptr && !order->is_none()) {
      const Dims plain = std::exchange(type.axes, {});
      for (const Value& axis : order->items()) {
        type.axes.push_back(axis.as_int());
      }
      if (!std::ranges::is_permutation(type.axes, plain)) {
        throw std::invalid_argument("its permutation is not one of its axes");
      }
    }
    if (element_count(type.shape) != type.width || lists_in(type) != 1) {
      throw std::invalid_argument("its shape does not fit its storage");
    }
  } catch (const std::logic_error& error) {
    throw Unreadable("the tensor " + quote(type.name) + " is damaged: " + error.what());
  }
}

}  // namespace

ArrowType::ArrowType(const ArrowSchema& schema, HubFeature feature, int depth)
    : name(schema.name == nullptr ? "" : schema.name) {
  const std::string_view format = schema.format;
  const auto* code = std::ranges::find_if(
      kCodes, [&](const Code& known) { return format.starts_with(known.start); });
  if (code == kCodes.end() || depth > kDeepestNesting / 2) {
    throw Unreadable(quote(name) + " has the Arrow type " + quote(format) +
                     ", which is not read; leave its column out with columns=");
  }
  layout = code->layout;
  dtype = code->dtype;
  is_text = format == "u" || format == "U" || format == "vu";
  if (const std::vector<int> numbers = parameters_in(format); layout == Layout::decimal) {
    scale = numbers.at(1);
    width = numbers.size() > 2 ? numbers[2] / 8 : 16;
  } else if (layout == Layout::fixed_binary || layout == Layout::fixed_list) {
    width = numbers.at(0);
  }
  if (schema.dictionary != nullptr) {
    layout = Layout::dictionary;
    children.emplace_back(*schema.dictionary, feature, depth + 1);
  }
  for (const ArrowSchema* child :
       std::span(schema.children, static_cast<std::size_t>(schema.n_children))) {
    const bool named = layout == Layout::structure && child->name != nullptr;
    children.emplace_back(*child, named ? feature.field(child->name) : feature, depth + 1);
  }
  if (layout == Layout::structure && feature.is_file() &&
      std::ranges::count(children, "bytes", &ArrowType::name) == 1) {
    layout = Layout::file;
  }
  is_tensor = is_list(*this) && makes_tensor(*this, feature);
  if (layout == Layout::fixed_list &&
      metadata_of(schema, "ARROW:extension:name") == "arrow.fixed_shape_tensor") {
    read_tensor_shape(schema, *this);
  }
}

}  // namespace hr
