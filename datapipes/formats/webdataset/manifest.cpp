#include "datapipes/formats/webdataset/manifest.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <iterator>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/storage/file.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

constexpr std::uint64_t kVersion = 1;
constexpr std::uint64_t kLargest = INT64_MAX;

using Element = simdjson::dom::element;

void write_name(std::string& text, std::string_view name) {
  const bool is_text = is_utf8(name);
  text += is_text ? "\"" : R"({"hex": ")";
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    if (!is_text) {
      text += fmt::format("{:02x}", byte);
    } else if (byte < 0x20) {
      text += fmt::format("\\u{:04x}", byte);
    } else {
      text += c == '"' || c == '\\' ? "\\" : "";
      text += c;
    }
  }
  text += is_text ? "\"" : "\"}";
}

void write_names(std::string& text, std::string_view key, const std::vector<std::string>& names) {
  text += fmt::format("  \"{}\": [", key);
  for (const std::string& name : names) {
    text += &name == names.data() ? "" : ", ";
    write_name(text, name);
  }
  text += "],\n";
}

bool from_hex(std::string_view digits, std::uint64_t& number) {
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), number, 16);
  return error == std::errc() && stop == digits.end();
}

bool stays_inside(std::string_view name) {
  return !name.empty() && name.front() != '/' && name.find('\0') == std::string_view::npos &&
         name.find("://") == std::string_view::npos && name != ".." && !name.starts_with("../") &&
         !name.ends_with("/..") && name.find("/../") == std::string_view::npos;
}

class Parser {
 public:
  explicit Parser(const std::string& subject) : subject_(subject) {}

  Manifest parse(Element root) {
    if (const std::uint64_t version = number(root, "version"); version > kVersion) {
      throw DataError(fmt::format(
          "{} is a manifest of version {}, and this headrace reads up to version {}. Upgrade it.",
          subject_, version, kVersion));
    }
    Manifest manifest{.format = std::string(get<std::string_view>(root, "format", "a string")),
                      .last_dot = flag(root, "last_dot"),
                      .fields = names(root, "fields"),
                      .classes = names(root, "classes")};
    if (manifest.format != "webdataset" && manifest.format != "tfrecord" &&
        manifest.format != "folder") {
      fail("format", R"("webdataset", "tfrecord" or "folder")");
    }
    const auto shards = get<simdjson::dom::array>(root, "shards", "a list");
    std::uint64_t samples = 0;
    for (const Element shard : shards) {
      check_cancelled();
      shard_ = manifest.shards.size();
      manifest.shards.push_back(parse_shard(shard));
      samples += manifest.shards.back().samples;
      if (samples > kLargest) {
        fail("samples", "smaller");
      }
    }
    shard_.reset();
    if (number(root, "samples") != samples) {
      fail("samples", fmt::format("{}, the sum over its shards", samples));
    }
    return manifest;
  }

 private:
  Manifest::Shard parse_shard(Element element) const {
    Manifest::Shard shard{.name = name(get<Element>(element, "name", "a string"), "name"),
                          .samples = number(element, "samples"),
                          .size = number(element, "size"),
                          .indexed = flag(element, "indexed")};
    if (!stays_inside(shard.name)) {
      fail("name", "a path inside the manifest's folder, not " + quote(shard.name));
    }
    const auto digits = get<std::string_view>(element, "xxh3", "16 hexadecimal digits");
    if (digits.size() != 16 || !from_hex(digits, shard.checksum)) {
      fail("xxh3", "16 hexadecimal digits");
    }
    return shard;
  }

  template <class T>
  T get(Element object, std::string_view key, std::string_view expected) const {
    T value{};
    if (object[key].get(value) != simdjson::SUCCESS) {
      fail(key, expected);
    }
    return value;
  }

  std::uint64_t number(Element object, std::string_view key) const {
    const auto value = get<std::int64_t>(object, key, "a whole number");
    if (value < 0) {
      fail(key, "at least 0");
    }
    return static_cast<std::uint64_t>(value);
  }

  bool flag(Element object, std::string_view key) const {
    return object[key].error() != simdjson::NO_SUCH_FIELD &&
           get<bool>(object, key, "true or false");
  }

  std::string name(Element element, std::string_view key) const {
    std::string_view text;
    if (element.get(text) == simdjson::SUCCESS) {
      return std::string(text);
    }
    if (element["hex"].get(text) != simdjson::SUCCESS || text.size() % 2 != 0) {
      fail(key, R"(text, or bytes as {"hex": "…"})");
    }
    std::string bytes;
    for (std::uint64_t byte = 0; !text.empty(); text.remove_prefix(2)) {
      if (!from_hex(text.substr(0, 2), byte)) {
        fail(key, "in hexadecimal digits");
      }
      bytes += static_cast<char>(byte);
    }
    return bytes;
  }

  std::vector<std::string> names(Element object, std::string_view key) const {
    const auto list = get<simdjson::dom::array>(object, key, "a list");
    std::vector<std::string> result;
    for (const Element element : list) {
      result.push_back(name(element, key));
    }
    return result;
  }

  [[noreturn]] void fail(std::string_view key, std::string_view expected) const {
    throw DataError(fmt::format(
        "{} is not a valid manifest: \"{}\"{} must be {}. `headrace index` writes a new one.",
        subject_, key, shard_ ? fmt::format(" of shard {}", *shard_) : "", expected));
  }

  const std::string& subject_;
  std::optional<std::size_t> shard_;
};

}  // namespace

std::uint64_t Manifest::samples() const {
  std::uint64_t count = 0;
  for (const Shard& shard : shards) {
    count += shard.samples;
  }
  return count;
}

std::string serialize_manifest(const Manifest& manifest) {
  std::string text = fmt::format("{{\n  \"version\": {},\n  \"format\": ", kVersion);
  write_name(text, manifest.format);
  text += fmt::format(",\n  \"last_dot\": {},\n  \"samples\": {},\n", manifest.last_dot,
                      manifest.samples());
  write_names(text, "fields", manifest.fields);
  write_names(text, "classes", manifest.classes);
  text += "  \"shards\": [";
  for (const Manifest::Shard& shard : manifest.shards) {
    text += &shard == manifest.shards.data() ? "\n    {\"name\": " : ",\n    {\"name\": ";
    write_name(text, shard.name);
    text += fmt::format(R"(, "samples": {}, "size": {}, "xxh3": "{:016x}", "indexed": {}}})",
                        shard.samples, shard.size, shard.checksum, shard.indexed);
  }
  return text + "\n  ]\n}\n";
}

Manifest parse_manifest(std::string_view text, const std::string& subject) {
  if (text.starts_with("\xEF\xBB\xBF")) {
    text.remove_prefix(3);
  }
  simdjson::dom::parser parser;
  Element root;
  const simdjson::error_code error =
      text.empty() ? simdjson::EMPTY : parser.parse(text.data(), text.size()).get(root);
  if (error != simdjson::SUCCESS) {
    throw DataError(fmt::format("{} is not valid JSON ({}). `headrace index` writes a new one.",
                                subject, simdjson::error_message(error)));
  }
  return Parser(subject).parse(root);
}

std::optional<Manifest> read_manifest(const std::string& folder) {
  if (const std::string path = join_path(folder, kManifestName); path_exists(path)) {
    const File file = File::at(path);
    return parse_manifest(file.read().view(), file.subject());
  }
  if (const std::string path = join_path(folder, kPartialName); path_exists(path)) {
    throw DataError(fmt::format(
        "{} marks a conversion that has not finished, so the files beside it are only part of a "
        "dataset. Finish it with `headrace convert --resume`.",
        File::at(path).subject()));
  }
  return std::nullopt;
}

std::vector<std::string> shard_paths(const std::string& folder, const Manifest& manifest) {
  std::vector<std::string> paths;
  paths.reserve(manifest.shards.size());
  for (const Manifest::Shard& shard : manifest.shards) {
    paths.push_back(join_path(folder, shard.name));
  }
  return paths;
}

}  // namespace hr
