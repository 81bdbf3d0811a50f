#include "datapipes/stages/flat_map.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/stage_clock.h"
#include "datapipes/model/ticket.h"
#include "datapipes/stages/map.h"
#include "datapipes/stages/regroup.h"
#include "value/object.h"

namespace hr {
namespace {

class Calling : public Regrouping {
 public:
  Calling(StagePtr source, TransformPtr transform, Value field)
      : Regrouping(std::move(source)), transform_(std::move(transform)), field_(std::move(field)) {}

  int random_steps() const override { return transform_->random_steps(); }
  bool foreign() const override { return transform_->foreign(); }

 protected:
  std::string arguments() const {
    return transform_->describe() + describe_fields(whole() ? List() : List{field_});
  }

  bool whole() const { return field_.is_none(); }
  Value& part_of(Value& sample) const { return whole() ? sample : field_of(sample, field_); }

  List call(Value argument, const Place& place) const {
    const Timed timed(static_cast<const Stage*>(this));
    const Draws draws(place.epoch, global_position(place.position), steps_before());
    Value result = transform_->apply(std::move(argument), draws);
    if (!result.is_sequence()) {
      throw TypeError(describe() + " needs a list from its function, not " + result.describe());
    }
    return std::move(result.items());
  }

 private:
  TransformPtr transform_;
  Value field_;
};

class FlatMap final : public Calling {
 public:
  using Calling::Calling;

  std::string describe() const override { return "flat_map(" + arguments() + ")"; }

  Value work(Value sample, const Place& place) const override {
    Value& part = part_of(sample);
    List items = call(std::move(part), place);
    if (!whole()) {
      for (Value& item : items) {
        part = std::move(item);
        item = sample;
      }
    }
    return items;
  }

  std::uint64_t regroup(Window& window, std::vector<Ticket>& output) const override {
    for (Value& item : window.results.front().value.items()) {
      output.emplace_back(std::move(item));
    }
    return 0;
  }
};

// A ticket's parts fail together, so a list's tickets travel as its value, and are redeemed here.
class BatchMap final : public Calling {
 public:
  BatchMap(StagePtr source, TransformPtr transform, Value field, std::size_t size)
      : Calling(std::move(source), std::move(transform), std::move(field)),
        size_(size),
        stages_(stages_of(input())) {}

  std::string describe() const override {
    return fmt::format("map({}, batch_size={})", arguments(), size_);
  }
  std::optional<std::uint64_t> length() const override { return length_of(input()); }

  std::size_t chunk_size() const override {
    return size_ * std::max<std::size_t>(1, Regrouping::chunk_size() / size_);
  }

  void prepare(std::vector<Ticket>& chunk, std::uint64_t position, Key epoch) const override {
    std::vector<Ticket> lists;
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      if (i % size_ == 0) {
        lists.emplace_back(tuple_of(ticket_name(chunk[i], epoch), List()));
        lists.back().steps.push_back({this, position + i});
      }
      lists.back().value[1].items().push_back(pack_ticket(std::move(chunk[i]), stages_));
    }
    chunk = std::move(lists);
  }

  Value work(Value list, const Place& place) const override {
    List& packed = list[1].items();
    std::vector<Ticket> samples;
    std::vector<std::string> names;
    for (Value& ticket : packed) {
      samples.push_back(unpack_ticket(std::move(ticket), stages_));
      names.push_back(ticket_name(samples.back(), place.epoch));
      expect_ticket(samples.back(), place.epoch);
    }
    List arguments;
    std::vector<std::size_t> sound;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      try {
        samples[i] = redeem(std::move(samples[i]), place.epoch);
        arguments.push_back(materialized(std::move(part_of(samples[i].value))));
        sound.push_back(i);
      } catch (const std::exception&) {
        samples[i] = failed_ticket(names[i]);
      }
    }
    try {
      List results = sound.empty() ? List() : call(std::move(arguments), place);
      if (results.size() != sound.size()) {
        throw TypeError(
            fmt::format("{} gave {} results for {} samples. To change their number, "
                        "use batch() and flat_map().",
                        describe(), results.size(), sound.size()));
      }
      for (std::size_t i = 0; i < sound.size(); ++i) {
        part_of(samples[sound[i]].value) = std::move(results[i]);
      }
    } catch (const std::exception&) {
      for (const std::size_t i : sound) {
        samples[i] = failed_ticket(names[i]);
      }
    }
    for (std::size_t i = 0; i < samples.size(); ++i) {
      packed[i] = pack_ticket(std::move(samples[i]), stages_);
    }
    return std::move(packed);
  }

  std::uint64_t regroup(Window& window, std::vector<Ticket>& output) const override {
    for (Value& packed : window.results.front().value.items()) {
      output.push_back(unpack_ticket(std::move(packed), stages_));
    }
    return 0;
  }

 private:
  std::size_t size_;
  std::vector<const Stage*> stages_;
};

}  // namespace

StagePtr flat_map_stage(StagePtr input, TransformPtr transform, Value field) {
  return std::make_shared<FlatMap>(std::move(input), std::move(transform), std::move(field));
}

StagePtr batch_map_stage(StagePtr input, TransformPtr transform, Value field, std::int64_t size) {
  if (size < 1) {
    throw std::invalid_argument(fmt::format("batch_size must be at least 1, not {}", size));
  }
  return std::make_shared<BatchMap>(std::move(input), std::move(transform), std::move(field),
                                    static_cast<std::size_t>(size));
}

}  // namespace hr
