#include "datapipes/decoding/decode.h"

#include <algorithm>
#include <array>
#include <utility>

#include "datapipes/codecs/json.h"
#include "datapipes/codecs/npy.h"
#include "datapipes/codecs/plain_text.h"
#include "datapipes/formats/archives/archive.h"
#include "datapipes/stages/map.h"
#include "datapipes/storage/path.h"
#include "datapipes/streams/inflate.h"
#include "datapipes/transforms/image.h"

namespace hr {
namespace {

using Decoder = Value (*)(const File&);

template <auto kDecode>
Value from_bytes(const File& file) {
  return kDecode(file.read().view(), file.subject());
}

Value from_npz(const File& file) {
  Dict arrays;
  const std::unique_ptr<Archive> archive = open_archive(file, ArchiveKind::zip);
  while (const std::optional<File> member = archive->next()) {
    const std::string& name = member->name;
    arrays.emplace_back(name.substr(0, name.rfind(".npy")), from_bytes<decode_npy>(*member));
  }
  return arrays;
}

Value from_image(const File& file) {
  return lazy_image(lazy_bytes(file), file.full_name());
}

constexpr auto kDecoders = std::to_array<std::pair<std::string_view, Decoder>>({
    {"txt", from_bytes<decode_text>},
    {"text", from_bytes<decode_text>},
    {"transcript", from_bytes<decode_text>},
    {"cls", from_bytes<decode_integer>},
    {"cls2", from_bytes<decode_integer>},
    {"index", from_bytes<decode_integer>},
    {"inx", from_bytes<decode_integer>},
    {"id", from_bytes<decode_integer>},
    {"json", from_bytes<decode_json>},
    {"jsn", from_bytes<decode_json>},
    {"npy", from_bytes<decode_npy>},
    {"npz", from_npz},
    {"image", from_image},
});

Value decode_file(File file, std::string_view name) {
  std::string extension = extension_of(name);
  if (extension == "gz") {
    Buffer content = gunzip(file.read(), file.subject());
    file = {.archive = file.archive, .name = file.name, .carried = std::move(content)};
    extension = extension_of(name.substr(0, name.size() - 3));
  }
  for (const auto& [known, decoder] : kDecoders) {
    if (known == extension) {
      return decoder(file);
    }
  }
  return is_image_extension(extension) ? from_image(file) : lazy_bytes(std::move(file));
}

std::string text_of(const Value* field) {
  return field != nullptr && field->kind() == Value::Kind::string ? field->as_string() : "";
}

void decode_fields(Value& sample) {
  const std::string key = text_of(sample.find("__key__"));
  const std::string url = text_of(sample.find("__url__"));
  for (auto& [field, value] : sample.fields()) {
    const std::string suffix = "." + field;
    std::optional<File> file =
        field.starts_with("__") ? std::nullopt : file_in(value, key.empty() ? field : key + suffix);
    if (file) {
      // Bytes that went through a function no longer know where they came from.
      file->archive = file->archive.empty() && file->path.empty() ? url : file->archive;
      value = decode_file(std::move(*file), suffix);
    }
  }
}

class Decoding final : public Transform {
 public:
  Value apply(Value sample, const Draws& draws) const override {
    const auto is_sample = [](const Value& item) {
      return item.kind() == Value::Kind::dict || item.is_sequence();
    };
    if (sample.kind() == Value::Kind::dict) {
      decode_fields(sample);
    } else if (sample.kind() == Value::Kind::list &&
               std::ranges::all_of(sample.items(), is_sample)) {
      for (Value& item : sample.items()) {
        item = apply(std::move(item), draws);
      }
    } else {
      const File file = file_in_pair(sample, "decode()");
      sample[1] = decode_file(file, file.name);
    }
    return sample;
  }

  std::string describe() const override { return "decode()"; }
  bool is_stage() const override { return true; }
};

}  // namespace

StagePtr decode_stage(StagePtr input, const DecodeOptions& /*options*/) {
  return map_stage(std::move(input), std::make_shared<Decoding>());
}

}  // namespace hr
