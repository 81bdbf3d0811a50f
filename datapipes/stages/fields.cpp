#include "datapipes/stages/fields.h"

#include <algorithm>

#include "base/error.h"
#include "base/recycling.h"
#include "base/text.h"
#include "datapipes/stages/map.h"
#include "datapipes/storage/file.h"
#include "value/object.h"

namespace hr {
namespace {

class Choice {
 public:
  explicit Choice(std::string text) : text_(std::move(text)) {
    for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
      end = text_.find(';', start);
      names_.push_back(text_.substr(start, end - start));
    }
  }

  bool has(const std::string& name) const { return std::ranges::count(names_, name) > 0; }

  const std::string& name_in(const Value& sample) const {
    for (const std::string& name : names_) {
      if (sample.find(name) != nullptr) {
        return name;
      }
    }
    throw_no_field(sample, text_);
  }

 private:
  std::string text_;
  std::vector<std::string> names_;
};

class Picking : public Transform {
 public:
  /// Each field is shown after its label, if there are any.
  Picking(const std::string& stage, const std::vector<std::string>& fields,
          const std::vector<std::string>& labels = {})
      : choices_(fields.begin(), fields.end()), description_(stage + "(") {
    if (fields.empty()) {
      throw std::invalid_argument(stage + "() needs at least one field");
    }
    for (std::size_t i = 0; i < fields.size(); ++i) {
      description_ += labels.empty() ? "" : printable(labels[i]) + "=";
      description_ += quote(fields[i]) + (i + 1 < fields.size() ? ", " : ")");
    }
  }

  Value apply(Value input, const Draws& /*draws*/) const final {
    Value sample = lowered(std::move(input));
    if (sample.kind() != Value::Kind::dict) {
      throw TypeError(description_ + " takes dicts, not " + sample.describe());
    }
    return pick(sample);
  }
  std::string describe() const final { return description_; }
  bool is_stage() const final { return true; }

 protected:
  virtual Value pick(Value& sample) const = 0;

  std::vector<Choice> choices_;

 private:
  std::string description_;
};

class Selecting final : public Picking {
 public:
  using Picking::Picking;

  Value pick(Value& sample) const override {
    Value selected = spare_vector<Dict::value_type>(choices_.size());
    for (const Choice& choice : choices_) {
      const std::string& name = choice.name_in(sample);
      selected.set(name, sample[name]);
    }
    return selected;
  }
};

class Tupling final : public Picking {
 public:
  using Picking::Picking;

  Value pick(Value& sample) const override {
    Tuple tuple{spare_vector<Value>(choices_.size())};
    for (const Choice& choice : choices_) {
      tuple.items.push_back(sample[choice.name_in(sample)]);
    }
    return tuple;
  }
};

class Renaming final : public Picking {
 public:
  Renaming(const std::vector<std::string>& fields, std::vector<std::string> names)
      : Picking("rename", fields, names), names_(std::move(names)) {}

  Value pick(Value& sample) const override {
    List picked = spare_vector<Value>(choices_.size());
    for (const Choice& choice : choices_) {
      picked.push_back(sample[choice.name_in(sample)]);
    }
    std::erase_if(sample.fields(), [&](const auto& field) {
      return std::ranges::any_of(choices_, [&](const Choice& c) { return c.has(field.first); });
    });
    for (std::size_t i = 0; i < picked.size(); ++i) {
      sample.set(names_[i], std::move(picked[i]));
    }
    recycle(picked);
    return std::move(sample);
  }

 private:
  std::vector<std::string> names_;
};

class Streaming final : public Picking {
 public:
  using Picking::Picking;

  Value pick(Value& sample) const override {
    for (const Choice& choice : choices_) {
      const std::string& name = choice.name_in(sample);
      std::optional<File> file = file_in(sample[name], name);
      if (!file) {
        throw TypeError(describe() + " takes files or bytes, not " + sample[name].describe());
      }
      sample[name] = lazy_stream(std::move(*file));
    }
    return std::move(sample);
  }
};

}  // namespace

StagePtr select_stage(StagePtr input, const std::vector<std::string>& fields) {
  return map_stage(std::move(input), std::make_shared<Selecting>("select", fields));
}

StagePtr to_tuple_stage(StagePtr input, const std::vector<std::string>& fields) {
  return map_stage(std::move(input), std::make_shared<Tupling>("to_tuple", fields));
}

StagePtr rename_stage(StagePtr input,
                      const std::vector<std::pair<std::string, std::string>>& names) {
  std::vector<std::string> labels;
  std::vector<std::string> fields;
  for (const auto& [name, field] : names) {
    if (std::ranges::count(labels, name) > 0) {
      throw std::invalid_argument("rename() was given the name " + quote(name) + " twice");
    }
    labels.push_back(name);
    fields.push_back(field);
  }
  return map_stage(std::move(input), std::make_shared<Renaming>(fields, std::move(labels)));
}

StagePtr as_stream_stage(StagePtr input, const std::vector<std::string>& fields) {
  return map_stage(std::move(input), std::make_shared<Streaming>("as_stream", fields));
}

}  // namespace hr
