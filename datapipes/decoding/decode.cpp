#include "datapipes/decoding/decode.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/recycling.h"
#include "base/stage_clock.h"
#include "base/text.h"
#include "datapipes/codecs/audio.h"
#include "datapipes/codecs/json.h"
#include "datapipes/codecs/npy.h"
#include "datapipes/codecs/plain_text.h"
#include "datapipes/codecs/recognize.h"
#include "datapipes/formats/archives/archive.h"
#include "datapipes/seeking/keeper.h"
#include "datapipes/stages/map.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/lazy_file.h"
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

/// Naming a label takes longer than decoding it, so that waits for an error.
template <auto kDecode>
Value from_text(const File& file) {
  const Buffer bytes = file.read();
  try {
    return kDecode(bytes.view(), {});
  } catch (const DataError&) {
    return kDecode(bytes.view(), file.subject());
  }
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

constexpr auto kDecoders = std::to_array<std::pair<std::string_view, Decoder>>({
    {"txt", from_text<decode_text>},
    {"text", from_text<decode_text>},
    {"transcript", from_text<decode_text>},
    {"cls", from_text<decode_integer>},
    {"cls2", from_text<decode_integer>},
    {"index", from_text<decode_integer>},
    {"inx", from_text<decode_integer>},
    {"id", from_text<decode_integer>},
    {"json", from_text<decode_json>},
    {"jsn", from_text<decode_json>},
    {"npy", from_bytes<decode_npy>},
    {"npz", from_npz},
});

constexpr auto kAudioExtensions =
    std::to_array<std::string_view>({"wav", "wave", "flac", "ogg", "oga", "opus", "mp3"});

/// What is never taken for an image or audio, and so not read: plain bytes, pickles, videos, other
/// audio, archives, and cameras' raw files, which start as a TIFF does.
constexpr auto kOpaqueExtensions = std::to_array<std::string_view>({
    "bin",         "dat", "raw", "pcm", "pkl", "pickle",  "pyd",  "pt",   "pth",   "ckpt",
    "safetensors", "ten", "tb",  "mp",  "msg", "msgpack", "cbor", "mp4",  "m4v",   "mkv",
    "webm",        "mov", "avi", "wmv", "flv", "mpg",     "mpeg", "mjpg", "mjpeg", "ogv",
    "h264",        "m4a", "aac", "wma", "tar", "tgz",     "zip",  "7z",   "zst",   "xz",
    "bz2",         "pdf", "dcm", "dng", "cr2", "nef",     "arw",
});

enum class Content : std::uint8_t { unknown, opaque, image, audio };

Content content_by_extension(std::string_view extension) {
  if (is_image_extension(extension)) {
    return Content::image;
  }
  if (std::ranges::count(kAudioExtensions, extension) > 0) {
    return Content::audio;
  }
  return std::ranges::count(kOpaqueExtensions, extension) > 0 ? Content::opaque : Content::unknown;
}

/// A member that has to be unpacked for this is replaced by its content, so that it is done once.
Content content_by_head(File& file) {
  if (file.packing && file.packing->method != Packing::Method::stored) {
    file = {.archive = file.archive, .name = file.name, .carried = file.read()};
  }
  const std::optional<MediaFormat> format = recognize(head_of(file, kRecognizeBytes).span());
  return !format ? Content::opaque : is_image(*format) ? Content::image : Content::audio;
}

/// Whether `name`, a path or a dot and a field, ends in `wanted`.
bool is_named(std::string_view name, std::string_view wanted) {
  wanted.remove_prefix(wanted.starts_with('.') ? 1 : 0);
  if (name.size() < wanted.size() ||
      lower_case(name.substr(name.size() - wanted.size())) != lower_case(wanted)) {
    return false;
  }
  name.remove_suffix(wanted.size());
  return name.empty() || name.ends_with('.');
}

bool is_among(std::string_view name, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const std::string& one) { return is_named(name, one); });
}

std::string_view text_of(const Value* field) {
  return field != nullptr && field->kind() == Value::Kind::string ? field->as_string()
                                                                  : std::string_view();
}

std::string describe_names(const char* keyword, const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) {
    text += (text.empty() ? "" : ", ") + quote(name);
  }
  return text.empty() ? text : fmt::format("{}=[{}]", keyword, text);
}

class Decoding final : public Transform {
 public:
  Decoding(DecodeOptions options, Unpickling pickles)
      : options_(std::move(options)), pickles_(std::move(pickles)) {
    audio::check_options(options_.audio);
    seeking::prepare_to_learn();
  }

  Value apply(Value sample, const Draws& draws) const override {
    const auto is_sample = [](const Value& item) {
      return item.kind() == Value::Kind::dict || item.is_sequence();
    };
    if (sample.kind() == Value::Kind::dict) {
      decode_fields(sample, draws);
    } else if (sample.kind() == Value::Kind::list &&
               std::ranges::all_of(sample.items(), is_sample)) {
      for (Value& item : sample.items()) {
        item = apply(std::move(item), draws);
      }
    } else if (File file = file_in_pair(sample, "decode()"); is_wanted(file.name)) {
      const std::string name = file.name;
      sample[1] = decode_file(file, name, draws);
    }
    return sample;
  }

  std::string describe() const override {
    std::string modes;
    for (const auto& [name, mode] : options_.field_modes) {
      modes += fmt::format("{}{}: '{}'", modes.empty() ? "" : ", ", quote(name), name_of(mode));
    }
    const int rate = options_.audio.sample_rate;
    std::vector<std::string> parts{hr::describe(options_.image),
                                   modes.empty() ? "" : "field_modes={" + modes + "}",
                                   rate == 0 ? "" : fmt::format("sample_rate={}", rate),
                                   options_.audio.mono ? "mono=True" : "",
                                   describe_names("pickles", pickles_.names),
                                   describe_names("only", options_.only)};
    std::erase(parts, "");
    return fmt::format("decode({})", fmt::join(parts, ", "));
  }

  bool is_stage() const override { return true; }
  bool fieldwise() const override { return true; }
  bool foreign() const override { return !pickles_.names.empty(); }

 private:
  /// Where some bytes lie in a sample.
  struct Field {
    /// The field's name after a dot, so that all of it is an extension.
    std::string name;
    std::string_view key;
    std::string_view url;

    /// What bytes are called if they no longer know where they came from.
    std::string member() const { return key.empty() ? name.substr(1) : spare_string({key, name}); }
  };

  bool is_wanted(std::string_view name) const {
    return options_.only.empty() || is_among(name, options_.only);
  }

  /// Of the names that fit, the longest counts.
  std::optional<ImageMode> own_mode(std::string_view name) const {
    std::optional<ImageMode> found;
    std::size_t longest = 0;
    for (const auto& [wanted, mode] : options_.field_modes) {
      if (wanted.size() > longest && is_named(name, wanted)) {
        found = mode;
        longest = wanted.size();
      }
    }
    return found;
  }

  void decode_fields(Value& sample, const Draws& draws) const {
    const std::string_view key = text_of(sample.find("__key__"));
    const std::string_view url = text_of(sample.find("__url__"));
    for (auto& [field, value] : sample.fields()) {
      const std::string name = "." + field;
      if (!field.starts_with("__") && is_wanted(name)) {
        decode_value(value, {name, key, url}, draws);
      }
    }
  }

  /// What lies in a list or a dict goes by the name of the field that holds it.
  void decode_value(Value& value, const Field& field, const Draws& draws) const {
    if (value.is_sequence()) {
      for (Value& item : value.items()) {
        decode_value(item, field, draws);
      }
    } else if (value.kind() == Value::Kind::dict) {
      for (auto& [name, item] : value.fields()) {
        decode_value(item, field, draws);
      }
    } else if (std::optional<File> file = file_of(value, field)) {
      if (file->archive.empty() && file->path.empty()) {
        file->archive = spare_string(field.url);
      }
      value = decode_file(*file, field.name, draws);
      recycle(*file);
    }
  }

  static std::optional<File> file_of(const Value& value, const Field& field) {
    if (const File* file = file_behind(value)) {
      return spare_copy(*file);
    }
    const bool may_be_one =
        value.kind() == Value::Kind::bytes || value.kind() == Value::Kind::object;
    return may_be_one ? file_in(value, field.member()) : std::nullopt;
  }

  /// It may move from `file`.
  Value decode_file(File& file, std::string_view name, const Draws& draws) const {
    std::optional<ImageMode> mode = own_mode(name);
    bool pickled = is_among(name, pickles_.names);
    if (extension_of(name) == "gz") {
      Buffer content = gunzip(file.read(), file.subject());
      file = {.archive = file.archive, .name = file.name, .carried = std::move(content)};
      name.remove_suffix(3);
      mode = mode ? mode : own_mode(name);
      pickled = pickled || is_among(name, pickles_.names);
    }
    if (pickled) {
      return pickles_.load->apply(tuple_of(file.read(), file.subject()), draws);
    }
    const std::string extension = extension_of(name);
    for (const auto& [known, decoder] : kDecoders) {
      if (known == extension && !mode) {
        const Timed timed(Activity::decode);
        return decoder(file);
      }
    }
    Content content = mode ? Content::image : content_by_extension(extension);
    if (content == Content::unknown && !file.path.empty()) {
      // A manifest's field "image" may be the file "cat.jpg", which then need not be opened yet.
      content = content_by_extension(extension_of(file.name));
    }
    content = content == Content::unknown ? content_by_head(file) : content;
    if (content == Content::image) {
      ImageOptions image = options_.image;
      image.mode = mode.value_or(image.mode);
      std::string full_name = file.full_name();
      return lazy_image(lazy_bytes(std::move(file)), std::move(full_name), image);
    }
    if (content == Content::audio) {
      const Timed timed(Activity::decode);
      audio::Sound sound = audio::decode(file.read().span(), file.full_name(), options_.audio);
      return tuple_of(std::move(sound.samples), sound.sample_rate);
    }
    return lazy_bytes(std::move(file));
  }

  DecodeOptions options_;
  Unpickling pickles_;
};

}  // namespace

StagePtr decode_stage(StagePtr input, const DecodeOptions& options, Unpickling pickles) {
  return map_stage(std::move(input), std::make_shared<Decoding>(options, std::move(pickles)));
}

}  // namespace hr
