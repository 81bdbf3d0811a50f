#include "cli/samples.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/path.h"
#include "datapipes/transforms/image.h"
#include "datapipes/writers/json_text.h"
#include "datapipes/writers/keys.h"

namespace hr::cli {

datasets::Dataset open_input(const Input& input) {
  return datasets::open(input.paths, input.options);
}

bool is_named_as_shard(const std::string& path) {
  const std::string name = lower_case(base_name(path));
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{".tar", ".tgz", ".tar.gz", ".tar.zst", ".tar.xz",
                                              ".tar.bz2", ".zip"},
      [&](std::string_view end) { return name.ends_with(end); });
}

bool is_bookkeeping(const std::string& field) {
  return field == "__key__" || field == "__url__";
}

std::string key_of(const Value& sample, std::uint64_t index) {
  const Value* key = sample.find("__key__");
  return (key == nullptr ? std::nullopt : scalar_text(*key)).value_or(numbered_key(index));
}

std::optional<File> file_of(const Value& sample, const std::string& field, const Value& value) {
  const Value* key = sample.find("__key__");
  const bool keyed = key != nullptr && key->kind() == Value::Kind::string;
  return file_in(value, keyed ? key->as_string() + "." + field : field);
}

bool is_image_field(const std::string& field, const File& file) {
  const std::string extension = extension_of("." + field);
  if (field == "image" || is_image_extension(extension)) {
    return true;
  }
  // A caption may start as a PPM does.
  constexpr std::array kOthers = {"txt", "text", "transcript", "json", "cls", "npy", "bin", "pkl"};
  if (std::ranges::count(kOthers, extension) > 0) {
    return false;
  }
  const std::optional<MediaFormat> format = recognize(head_of(file, kRecognizeBytes).span());
  return format && is_image(*format);
}

std::optional<std::string> scalar_text(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::string:
      return value.as_string();
    case Value::Kind::boolean:
    case Value::Kind::integer:
    case Value::Kind::real:
      return json_of(value);
    case Value::Kind::tensor:
      return value.as_tensor().numel() == 1 &&
                     kind_of(value.as_tensor().dtype()) != DTypeKind::complex
                 ? std::optional(json_of(value.as_tensor().reshape({})))
                 : std::nullopt;
    default:
      const std::optional<File> file = file_in(value, "");
      constexpr std::size_t kLongest = 4096;
      return file ? std::optional(std::string(head_of(*file, kLongest).view())) : std::nullopt;
  }
}

std::optional<std::string> class_of(const Value& sample, const std::vector<std::string>& classes) {
  const Value* label = sample.find("cls") != nullptr ? sample.find("cls") : sample.find("label");
  std::optional<std::string> text = label == nullptr ? std::nullopt : scalar_text(*label);
  if (!text) {
    return std::nullopt;
  }
  text->erase(text->find_last_not_of(" \r\n") + 1);
  std::size_t number = 0;
  const char* const end = text->data() + text->size();
  const auto parsed = std::from_chars(text->data(), end, number);
  const bool is_label = parsed.ec == std::errc() && parsed.ptr == end && number < classes.size();
  return is_label ? classes[number] : text;
}

void Faults::add(const std::string& sample, const std::string& error) {
  if (count_++ < most_) {
    list_.emplace_back(Dict{{"sample", sample}, {"error", error}});
  }
}

std::string Faults::text() const {
  std::string text;
  for (const Value& fault : list_) {
    text += fmt::format("  {}: {}\n", printable(fault["sample"].as_string()),
                        printable(fault["error"].as_string()));
  }
  return text + (count_ > most_ ? fmt::format("  and {} more\n", with_commas(count_ - most_)) : "");
}

}  // namespace hr::cli
