#include "datapipes/formats/records/hugging_face.h"

#include <utility>

#include "datapipes/codecs/json.h"
#include "datapipes/formats/records/bytes.h"

namespace hr {
namespace {

const Value* member(const Value* object, std::string_view name) {
  return object != nullptr && object->kind() == Value::Kind::dict ? object->find(name) : nullptr;
}

}  // namespace

std::string_view metadata_of(const ArrowSchema& schema, std::string_view key) {
  // A count, and then a length before each key and each value.
  const char* at = schema.metadata;
  const auto number = [&] { return load<std::uint32_t>(std::exchange(at, at + 4)); };
  const auto text = [&] {
    const std::size_t size = number();
    return std::string_view(std::exchange(at, at + size), size);
  };
  for (std::uint32_t left = at == nullptr ? 0 : number(); left > 0; --left) {
    const bool found = text() == key;
    if (const std::string_view value = text(); found) {
      return value;
    }
  }
  return {};
}

HubFeature::HubFeature(const Value* description) : description_(description) {
  while (description_ != nullptr) {
    if (description_->is_sequence() && description_->items().size() == 1) {
      description_ = &description_->items().front();
    } else if (type() == "List" || type() == "LargeList" || type() == "Sequence") {
      description_ = member(description_, "feature");
    } else {
      break;
    }
  }
}

Value HubFeature::describe(const ArrowSchema& schema, const std::string& subject) {
  const std::string_view text = metadata_of(schema, "huggingface");
  const Value all =
      text.empty() ? Value() : decode_json(text, "the 'huggingface' metadata of " + subject);
  const Value* features = member(member(&all, "info"), "features");
  return features == nullptr ? Value() : *features;
}

HubFeature HubFeature::field(std::string_view name) const {
  return HubFeature(member(description_, name));
}

bool HubFeature::is_file() const {
  return type() == "Image" || type() == "Audio" || type() == "Video" || type() == "Pdf";
}

int HubFeature::array_axes() const {
  const std::string_view name = type();
  return name.size() == 7 && name.starts_with("Array") && name[6] == 'D' ? name[5] - '0' : 0;
}

std::vector<std::string> HubFeature::class_names(const std::vector<std::string>& columns) const {
  const Value* names = nullptr;
  int candidates = 0;
  for (const std::string& column : columns) {
    if (const HubFeature feature = field(column); feature.type() == "ClassLabel") {
      names = member(feature.description_, "names");
      candidates = column == "label" ? 1 : candidates + 1;
      if (column == "label") {
        break;
      }
    }
  }
  std::vector<std::string> texts;
  if (candidates == 1 && names != nullptr && names->is_sequence()) {
    for (const Value& name : names->items()) {
      texts.push_back(name.kind() == Value::Kind::string ? name.as_string() : "");
    }
  }
  return texts;
}

std::string_view HubFeature::type() const {
  const Value* name = member(description_, "_type");
  return name != nullptr && name->kind() == Value::Kind::string ? name->as_string()
                                                                : std::string_view();
}

}  // namespace hr
