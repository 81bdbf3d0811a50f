#include "datapipes/stages/filter.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>
#include <utility>

#include "base/stage_clock.h"
#include "datapipes/model/ticket.h"
#include "datapipes/stages/decoded.h"
#include "datapipes/stages/map.h"
#include "datapipes/stages/regroup.h"
#include "datapipes/storage/access.h"
#include "value/object.h"

namespace hr {
namespace {

/// Whether decoding it takes less than a round trip to a worker.
bool is_name_or_label(const Value& field) {
  constexpr auto kLabels = std::to_array<std::string_view>({"cls", "cls2", "index", "inx", "id"});
  if (field.kind() != Value::Kind::string) {
    return false;
  }
  const std::string_view name = field.as_string();
  return name.starts_with("__") ||
         std::ranges::find(kLabels, name.substr(name.rfind('.') + 1)) != kLabels.end();
}

/// Whether `stage` is a map of other fields than `field`.
bool leaves_alone(const Stage& stage, const Value& field) {
  const List& fields = fields_in(stage);
  return field.kind() == Value::Kind::string && !fields.empty() &&
         std::ranges::find(fields, field) == fields.end();
}

/// Whether the order side can have `field` of the samples of `stage` for next to nothing.
bool is_ready(const Stage& stage, const Value& field) {
  if (!defers(stage)) {
    return true;
  }
  const Transform* transform = transform_in(stage);
  const bool cheap = transform != nullptr && transform->fieldwise() && !transform->foreign() &&
                     is_name_or_label(field);
  return (cheap || leaves_alone(stage, field)) && is_ready(*stage.inputs().front(), field);
}

class Filter final : public Regrouping {
 public:
  Filter(StagePtr source, TransformPtr predicate, Value field)
      : Regrouping(std::move(source)),
        predicate_(std::move(predicate)),
        field_(std::move(field)),
        in_workers_(field_.is_none() || !is_ready(input(), field_)) {}

  std::string describe() const override {
    const List fields = field_.is_none() ? List() : List{field_};
    return "filter(" + predicate_->describe() + describe_fields(fields) + ")";
  }
  int random_steps() const override { return predicate_->random_steps(); }
  bool foreign() const override { return predicate_->foreign(); }
  bool regroups() const override { return in_workers_; }
  bool defers() const override { return !in_workers_ && hr::defers(input()); }

  /// None to drop the sample, else a list that holds it, as lazy as the predicate left it.
  Value work(Value sample, const Place& place) const override {
    const Timed timed(static_cast<const Stage*>(this));
    Value& part = field_.is_none() ? sample : field_of(sample, field_);
    Value seen = part;
    if (!predicate_->judge(seen, draws(place.epoch, place.position))) {
      return {};
    }
    // Sending pixels to another process, and on to a third, costs more than decoding them again.
    if (has_lazy_parts(part) && order_process_ == ::getpid()) {
      part = with_decoded(std::move(part), seen);
    }
    return list_of(std::move(sample));
  }

  void prepare(std::vector<Ticket>& chunk, std::uint64_t position, Key epoch) const override {
    if (in_workers_) {
      order_process_ = ::getpid();
      Regrouping::prepare(chunk, position, epoch);
      return;
    }
    std::vector<Ticket> verdicts = fields_of(chunk, epoch);
    const auto judge_all = [&] {
      for (std::size_t i = 0; i < chunk.size(); ++i) {
        try {
          if (Value& field = verdicts[i].value; verdicts[i].error.is_none()) {
            field = predicate_->judge(field, draws(epoch, position + i));
          }
        } catch (const std::exception&) {
          verdicts[i] = failed_ticket(ticket_name(chunk[i], epoch));
        }
      }
    };
    // Reading may wait for a thread that needs the predicate's lock.
    if (std::ranges::any_of(verdicts, has_lazy_parts, &Ticket::value)) {
      judge_all();
    } else {
      predicate_->in_a_row(judge_all);
    }
    std::vector<Ticket> kept;
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      if (!verdicts[i].error.is_none()) {
        kept.push_back(std::move(verdicts[i]));
      } else if (verdicts[i].value.as_bool()) {
        kept.push_back(std::move(chunk[i]));
      }
    }
    chunk = std::move(kept);
  }

  std::uint64_t weight(const Ticket& result) const override {
    return in_workers_ && result.value.is_none() ? 0 : 1;
  }

  std::uint64_t regroup(Window& window, std::vector<Ticket>& output) const override {
    Ticket& result = window.results.front();
    output.push_back(in_workers_ ? Ticket(std::move(result.value[0])) : std::move(result));
    return 0;
  }

 private:
  Draws draws(Key epoch, std::uint64_t position) const {
    return {epoch, global_position(position), steps_before()};
  }

  /// The field of each sample, or its error. Only labels are small enough to read a chunk of.
  std::vector<Ticket> fields_of(std::vector<Ticket>& chunk, Key epoch) const {
    const bool is_label = is_name_or_label(field_);
    for (const Ticket& ticket : chunk) {
      const bool named = is_label && ticket.value.kind() == Value::Kind::dict;
      const Value* field = named ? ticket.value.find(field_.as_string()) : nullptr;
      if (field != nullptr && has_lazy_parts(*field)) {
        if (const std::optional<File> file = file_in(*field, "")) {
          prefetch(*file);
        }
      }
    }
    std::vector<Ticket> fields;
    for (Ticket& ticket : chunk) {
      try {
        if (!ticket.error.is_none()) {
          fields.push_back(ticket);
          continue;
        }
        Value field = peek(ticket, epoch);
        fields.emplace_back(is_label ? materialized(std::move(field)) : std::move(field));
      } catch (const std::exception&) {
        fields.push_back(failed_ticket(ticket_name(ticket, epoch)));
      }
    }
    return fields;
  }

  /// Runs a ticket's steps for the field alone. A sample that lacks it gets all, to fail as usual.
  Value peek(Ticket& ticket, Key epoch) const {
    if (ticket.steps.empty()) {
      return field_of(ticket.value, field_);
    }
    const std::string& name = field_.as_string();
    if (ticket.value.kind() != Value::Kind::dict || ticket.value.find(name) == nullptr) {
      Value sample = redeem(ticket, epoch);
      return field_of(sample, field_);
    }
    if (name.starts_with("__") || std::ranges::all_of(ticket.steps, [&](const Ticket::Step& step) {
          return leaves_alone(*step.stage, field_);
        })) {
      return ticket.value[name];
    }
    Ticket narrow(Dict{});
    for (const auto& field : ticket.value.fields()) {
      if (field.first == name || field.first.starts_with("__")) {
        narrow.value.fields().push_back(field);
      }
    }
    std::ranges::copy_if(ticket.steps, std::back_inserter(narrow.steps),
                         [&](const auto& step) { return !leaves_alone(*step.stage, field_); });
    return redeem(std::move(narrow), epoch)[name];
  }

  TransformPtr predicate_;
  Value field_;
  bool in_workers_;
  mutable std::atomic<pid_t> order_process_ = 0;  // changes what work costs, not what it gives
};

}  // namespace

StagePtr filter_stage(StagePtr input, TransformPtr predicate, Value field) {
  return std::make_shared<Filter>(std::move(input), std::move(predicate), std::move(field));
}

}  // namespace hr
