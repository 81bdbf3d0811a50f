#include "collate/column.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "value/object.h"

namespace hr {

std::string Table::name(std::size_t row) const {
  return namer ? namer(numbers[row]) : fmt::format("sample {}", numbers[row]);
}

void Column::differ(std::size_t row, const std::string& found, const std::string& expected,
                    Remedy remedy) const {
  throw CollateError(fmt::format("{} differs within a batch: {} has {}, {} has {}.\n{}",
                                 subject_at(path_), table_.name(0), expected, table_.name(row),
                                 found, advice(remedy, path_)));
}

void Column::wrong_kind(std::size_t row, const Value& found, const std::string& expected) const {
  differ(row, found.describe(), expected, found.is_none() ? "optional" : "keep");
}

void Column::refuse(const std::string& reason, Remedy remedy) const {
  throw CollateError(fmt::format("{} cannot be collated: {}.\n{}", subject_at(path_), reason,
                                 advice(remedy, path_)));
}

std::string subject_at(const std::string& path) {
  return path.empty() ? "the sample" : "field " + quote(path);
}

std::string advice(Remedy remedy, const std::string& path) {
  const std::string name = printable(path);
  if (remedy.option == "pad") {
    const std::string pad = remedy.axis == 0
                                ? fmt::format(R"("{}")", name)
                                : fmt::format(R"({{"{}": Pad(axis={})}})", name, remedy.axis);
    return fmt::format(
        R"(Pad it with Collate(pad={}), or keep it as a list with Collate(keep="{}").)", pad, name);
  }
  if (remedy.option == "optional") {
    return fmt::format(R"(Allow it to be None or absent with Collate(optional="{}").)", name);
  }
  return fmt::format(R"(Keep it as a list with Collate(keep="{}").)", name);
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): a temporary is refused by the header.
const Value& plain(const Value& value, Value& holder) {
  if (value.kind() != Value::Kind::object) {
    return value;
  }
  const Object& object = *value.as_object();
  if (object.is_lazy() && value.object_if<LazyTensor>() != nullptr) {
    return value;
  }
  std::optional<Value> lower = object.collates_itself() ? std::nullopt : object.lower();
  if (!lower) {
    return value;
  }
  holder = std::move(*lower);
  return holder;
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

bool fits_double(std::int64_t number) {
  return static_cast<__int128_t>(static_cast<double>(number)) == number;
}

}  // namespace hr
