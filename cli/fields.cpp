#include "cli/fields.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/samples.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/path.h"

namespace hr::cli {
namespace {

/// The extension that a field's file has, or else that its content would have, or "".
std::string extension_for(const File& file) {
  std::string extension = extension_of(file.name);
  if (extension.empty()) {
    const std::optional<MediaFormat> format = recognize(head_of(file, kRecognizeBytes).span());
    return format ? std::string(usual_extension(*format)) : "";
  }
  return extension == "jpeg" ? "jpg" : extension;
}

std::string stored_name(const Value& sample, const std::string& field, const Value& value,
                        ShardFormat target) {
  if (field == "label" && value.kind() == Value::Kind::integer) {
    return target == ShardFormat::tfrecord || sample.find("cls") != nullptr ? field : "cls";
  }
  const std::optional<File> file = file_in(value, "");
  const std::string extension = file ? extension_for(*file) : "";
  const std::string own = extension_of("." + field);
  if (extension.empty() || own == extension || (own == "jpeg" && extension == "jpg")) {
    return field;
  }
  const bool is_main = (field == "image" || field == "audio") && sample.find(extension) == nullptr;
  return is_main ? extension : field + "." + extension;
}

bool names(const std::string& alternatives, const std::string& field) {
  return (";" + alternatives + ";").find(";" + field + ";") != std::string::npos;
}

}  // namespace

std::string origin_of(const Value& sample, const std::string& key) {
  for (const auto& [field, value] : sample.fields()) {
    const std::optional<File> file = file_in(value, "");
    const std::size_t at = file ? file->name.rfind(key + ".") : std::string::npos;
    if (at != std::string::npos && file->name.find('/', at + key.size()) == std::string::npos) {
      return file->name.substr(at);
    }
  }
  return "";
}

Value stored_fields(Value sample, const std::string& source_format, ShardFormat target,
                    const std::vector<std::string>& select) {
  // Records with keys were shards once, and TFRecord's own names need no extension.
  const bool named = source_format == "webdataset" || source_format == "files" ||
                     (source_format == "tfrecord" &&
                      (target == ShardFormat::tfrecord || sample.find("__key__") != nullptr));
  std::vector<std::string> missing = select;
  Dict stored;
  for (auto& [field, value] : sample.fields()) {
    if (is_bookkeeping(field)) {
      continue;
    }
    const bool keeps_name = named && field != "label";
    std::string name = keeps_name ? field : stored_name(sample, field, value, target);
    const auto chooses = [&, &field = field](const std::string& choice) {
      return names(choice, field) || names(choice, name);
    };
    if (select.empty() || std::ranges::any_of(select, chooses)) {
      std::erase_if(missing, chooses);
      stored.emplace_back(std::move(name), std::move(value));
    }
  }
  if (!missing.empty()) {
    std::vector<std::string> present;
    for (const auto& [field, value] : sample.fields()) {
      present.push_back(printable(field));
    }
    throw DataError(fmt::format("it has no field {} to select, only {}.", quote(missing.front()),
                                fmt::join(present, ", ")));
  }
  return stored;
}

}  // namespace hr::cli
