#include "datapipes/stages/map.h"

#include <utility>

#include "base/error.h"
#include "base/recycling.h"
#include "base/stage_clock.h"
#include "base/text.h"
#include "datapipes/stages/state.h"
#include "datapipes/transforms/chance.h"

namespace hr {
namespace {

/// Lets `transform_in` and `fields_in` recognise the stages of this file.
struct Maps {
  virtual ~Maps() = default;
  virtual const Transform* transform() const = 0;
  virtual const List& fields() const = 0;
};

/// Gives `transform` the fields as a dict if they have names, and otherwise as a tuple.
Value apply_jointly(const Transform& transform, Value sample, const List& fields,
                    const Draws& draws) {
  const bool named = sample.kind() == Value::Kind::dict;
  Value parts = named ? Value(Dict()) : Value(Tuple());
  for (const Value& field : fields) {
    Value& part = field_of(sample, field);
    if (named) {
      parts.set(field.as_string(), std::move(part));
    } else {
      parts.items().push_back(std::move(part));
    }
  }
  parts = transform.apply(std::move(parts), draws);
  if (named ? parts.kind() != Value::Kind::dict
            : !parts.is_sequence() || parts.items().size() != fields.size()) {
    throw TypeError(
        "a transform that is given several fields must return them as it got them, "
        "not as " +
        parts.describe());
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    field_of(sample, fields[i]) = std::move(named ? field_of(parts, fields[i]) : parts[i]);
  }
  return sample;
}

/// What the two kinds of pipe share.
template <class Base>
class Mapping : public Base, public Maps {
 public:
  Mapping(StagePtr input, TransformPtr transform, List fields)
      : Base({std::move(input)}), transform_(std::move(transform)), fields_(std::move(fields)) {}

  std::string describe() const override {
    const std::string text = transform_->describe();
    return transform_->is_stage() ? text : "map(" + text + describe_fields(fields_) + ")";
  }
  const Transform* transform() const override { return transform_.get(); }
  const List& fields() const override { return fields_; }
  bool one_to_one() const override { return true; }
  int random_steps() const override { return transform_->random_steps(); }
  bool foreign() const override { return transform_->foreign(); }

 protected:
  const Stage& input() const { return *this->inputs().front(); }

  Value apply(Value sample, const Place& place) const {
    const Timed timed(static_cast<const Stage*>(this));
    const Draws draws(place.epoch, this->global_position(place.position), this->steps_before());
    if (fields_.empty()) {
      return transform_->apply(std::move(sample), draws);
    }
    if (fields_.size() > 1 && image::is_joint(*transform_)) {
      return apply_jointly(*transform_, std::move(sample), fields_, draws);
    }
    for (const Value& field : fields_) {
      Value& part = field_of(sample, field);
      part = transform_->apply(std::move(part), draws);
    }
    return sample;
  }

 private:
  TransformPtr transform_;
  List fields_;
};

class MapAtRandom final : public Mapping<MapPipe> {
 public:
  using Mapping::Mapping;

  std::uint64_t size() const override { return source().size(); }
  Value get(std::uint64_t index, const Place& place) const override {
    return apply(source().get(index, place), place);
  }
  void expect(std::uint64_t index, Key epoch) const override { source().expect(index, epoch); }
  std::string name(std::uint64_t index, Key epoch) const override {
    return source().name(index, epoch);
  }

 private:
  const MapPipe& source() const { return static_cast<const MapPipe&>(input()); }
};

class StepCursor final : public Cursor {
 public:
  StepCursor(const Stage& stage, std::unique_ptr<Cursor> input)
      : stage_(stage), input_(std::move(input)) {}

  std::optional<Ticket> next() override {
    std::optional<Ticket> ticket = input_->next();
    if (ticket) {
      // Steps seldom come alone.
      if (ticket->steps.empty()) {
        ticket->steps = spare_vector<Ticket::Step>(4);
      }
      ticket->steps.push_back({&stage_, position_++});
    }
    return ticket;
  }

  Value save() const override { return list_of(position_, input_->save()); }

  void restore(const Value& state) override {
    const List& items = state_items(state, 2, stage_);
    position_ = state_count(items[0], stage_);
    input_->restore(items[1]);
  }

 private:
  const Stage& stage_;
  std::unique_ptr<Cursor> input_;
  std::uint64_t position_ = 0;
};

class MapInOrder final : public Mapping<IterPipe> {
 public:
  using Mapping::Mapping;

  std::unique_ptr<Cursor> open(const Run& run) const override { return step_cursor(*this, run); }
  std::optional<std::uint64_t> length() const override { return length_of(input()); }
  bool defers() const override { return true; }
  Value work(Value sample, const Place& place) const override {
    return apply(std::move(sample), place);
  }
};

}  // namespace

StagePtr map_stage(StagePtr input, TransformPtr transform, List fields) {
  if (as_map(*input) != nullptr) {
    return std::make_shared<MapAtRandom>(std::move(input), std::move(transform), std::move(fields));
  }
  return std::make_shared<MapInOrder>(std::move(input), std::move(transform), std::move(fields));
}

const Transform* transform_in(const Stage& stage) {
  const auto* map = dynamic_cast<const Maps*>(&stage);
  return map == nullptr ? nullptr : map->transform();
}

const List& fields_in(const Stage& stage) {
  static const List none;
  const auto* map = dynamic_cast<const Maps*>(&stage);
  return map == nullptr ? none : map->fields();
}

std::unique_ptr<Cursor> step_cursor(const Stage& stage, const Run& run) {
  return std::make_unique<StepCursor>(stage, open_cursor(*stage.inputs().front(), run));
}

void throw_no_field(const Value& sample, const std::string& name) {
  std::string names;
  for (const auto& field : sample.fields()) {
    names += (names.empty() ? "" : ", ") + quote(field.first);
  }
  const Value* key = sample.find("__key__");
  const bool named = key != nullptr && key->kind() == Value::Kind::string;
  throw DataError((named ? "sample " + quote(key->as_string()) : "a sample") + " has no field " +
                  quote(name) + "; its fields are " + names);
}

Value& field_of(Value& sample, const Value& field) {
  if (field.kind() == Value::Kind::string && sample.kind() == Value::Kind::dict) {
    if (Value* part = sample.find(field.as_string())) {
      return *part;
    }
    throw_no_field(sample, field.as_string());
  }
  if (field.kind() == Value::Kind::integer && sample.is_sequence()) {
    const auto count = static_cast<std::int64_t>(sample.items().size());
    if (const std::int64_t index = field.as_int(); index >= -count && index < count) {
      return sample[static_cast<std::size_t>(index < 0 ? index + count : index)];
    }
  }
  throw TypeError(describe_fields({field}).substr(2) + " picks nothing from " + sample.describe());
}

std::string describe_fields(const List& fields) {
  std::string text;
  for (const Value& field : fields) {
    text += text.empty() ? "" : ", ";
    text += field.kind() == Value::Kind::string ? quote(field.as_string())
                                                : std::to_string(field.as_int());
  }
  if (fields.empty()) {
    return text;
  }
  return fields.size() == 1 ? ", key=" + text : ", key=(" + text + ")";
}

}  // namespace hr
