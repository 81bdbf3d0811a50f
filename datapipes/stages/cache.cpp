#include "datapipes/stages/cache.h"

#include <fmt/core.h>

#include <utility>

#include "base/digest.h"
#include "datapipes/model/ticket.h"
#include "datapipes/stages/decoded.h"
#include "datapipes/stages/map.h"
#include "value/error_value.h"
#include "value/object.h"
#include "value/wire.h"

namespace hr {
namespace {

/// A stream's random order does no harm, since its tickets say which samples they are for.
void refuse_random_work(const Stage& stage) {
  if (!defers(stage)) {
    return;
  }
  if (stage.random_steps() > 0 && (as_map(stage) != nullptr || transform_in(stage) != nullptr)) {
    throw std::invalid_argument(
        fmt::format("cache() would repeat in every epoch what {} drew in the first. Put cache() "
                    "before it.",
                    stage.describe()));
  }
  if (const auto* iter = dynamic_cast<const IterPipe*>(&stage); !iter || !iter->regroups()) {
    for (const StagePtr& input : stage.inputs()) {
      refuse_random_work(*input);
    }
  }
}

/// Whether `body` went through. Without the cache it would not have run, so it is nobody's error.
template <class Body>
bool attempt(const Body& body) {
  try {
    body();
    return true;
  } catch (const std::exception&) {
    if (is_interruption(std::current_exception())) {
      throw;
    }
    return false;
  }
}

template <class Base>
class Caching : public Base {
 public:
  Caching(StagePtr input, std::shared_ptr<const SampleStore> store)
      : Base({std::move(input)}),
        stages_(stages_of(*this->inputs().front())),
        store_(std::move(store)) {
    // A store outlives a pipe that is built again after its dataset or transform was changed.
    for (const Stage* stage : stages_) {
      salt_.add(stage->describe()).add(as_map(*stage) != nullptr ? as_map(*stage)->size() : 0);
    }
  }

  std::string describe() const override { return fmt::format("cache({})", store_->max_bytes()); }
  std::string identity() const override { return "cache()"; }
  bool one_to_one() const override { return true; }

 protected:
  SampleStore::Name name_of(std::string_view recipe) const {
    return {Digest(salt_).add(recipe).bits(), Digest(salt_).add(1).add(recipe).bits()};
  }

  bool holds(const SampleStore::Name& name) const { return store_->find(name).has_value(); }

  template <class Make>
  Value kept(const SampleStore::Name& name, const Make& make) const {
    Value sample;
    const std::optional<std::string_view> bytes = store_->find(name);
    if (bytes && attempt([&] { sample = from_wire(*bytes); })) {
      return sample;
    }
    sample = make();
    if (!bytes && !store_->is_full()) {
      attempt([&] {
        sample = with_decoded(sample, materialized(sample), true);
        store_->add(name, to_wire(sample));
      });
    }
    return sample;
  }

  std::vector<const Stage*> stages_;

 private:
  std::shared_ptr<const SampleStore> store_;
  Digest salt_;
};

class CacheAtRandom final : public Caching<MapPipe> {
 public:
  using Caching::Caching;

  std::uint64_t size() const override { return source().size(); }
  Value get(std::uint64_t index, const Place& place) const override {
    const auto make = [&] { return source().get(index, place); };
    return index < size() ? kept(entry(index, place.epoch), make) : make();
  }
  void expect(std::uint64_t index, Key epoch) const override {
    if (index >= size() || !holds(entry(index, epoch))) {
      source().expect(index, epoch);
    }
  }
  std::string name(std::uint64_t index, Key epoch) const override {
    return source().name(index, epoch);
  }

 private:
  const MapPipe& source() const { return static_cast<const MapPipe&>(*inputs().front()); }
  SampleStore::Name entry(std::uint64_t index, Key epoch) const {
    return name_of(std::to_string(index) + " " + name(index, epoch));
  }
};

/// Makes each ticket the value of another, whose one step decides whether to redeem it.
class CacheCursor final : public Cursor {
 public:
  CacheCursor(const Stage& stage, const Run& run, const std::vector<const Stage*>& stages)
      : stage_(stage),
        input_(open_cursor(*stage.inputs().front(), run)),
        epoch_(run.epoch),
        stages_(stages) {}

  std::optional<Ticket> next() override {
    std::optional<Ticket> ticket = input_->next();
    if (!ticket || !ticket->error.is_none()) {
      return ticket;
    }
    const std::string name = ticket_name(*ticket, epoch_);
    Ticket outer(tuple_of(name, pack_ticket(std::move(*ticket), stages_)));
    outer.steps.push_back({&stage_, 0});
    return outer;
  }

  Value save() const override { return input_->save(); }
  void restore(const Value& state) override { input_->restore(state); }

 private:
  const Stage& stage_;
  std::unique_ptr<Cursor> input_;
  Key epoch_;
  const std::vector<const Stage*>& stages_;
};

class CacheInOrder final : public Caching<IterPipe> {
 public:
  using Caching::Caching;

  std::unique_ptr<Cursor> open(const Run& run) const override {
    return std::make_unique<CacheCursor>(*this, run, stages_);
  }
  std::optional<std::uint64_t> length() const override { return length_of(*inputs().front()); }
  bool defers() const override { return true; }

  Value work(Value outer, const Place& place) const override {
    Ticket ticket = unpack_ticket(std::move(outer[1]), stages_);
    const auto make = [&] { return redeem(std::move(ticket), place.epoch); };
    Ticket essence = ticket;
    forget_place(essence, place.epoch);
    std::string recipe;
    if (!attempt([&] { recipe = to_wire(pack_ticket(std::move(essence), stages_)); })) {
      return make();
    }
    return kept(name_of(recipe), make);
  }

  void edit_inner(Value& outer, const std::function<void(Ticket&)>& edit) const {
    Ticket ticket = unpack_ticket(std::move(outer[1]), stages_);
    edit(ticket);
    outer[1] = pack_ticket(std::move(ticket), stages_);
  }

 private:
  /// Leaves only what a ticket's sample may depend on.
  static void forget_place(Ticket& ticket, Key epoch) {
    for (Ticket& part : ticket.parts) {
      forget_place(part, epoch);
    }
    for (auto& [stage, position, key] : ticket.steps) {
      position = as_map(*stage) != nullptr || transform_in(*stage) != nullptr ? 0 : position;
      key = stage->random_steps() > 0 ? key.value_or(epoch) : Key();
    }
  }
};

}  // namespace

StagePtr cache_stage(StagePtr input, std::shared_ptr<const SampleStore> store) {
  refuse_random_work(*input);
  if (as_map(*input) != nullptr) {
    return std::make_shared<CacheAtRandom>(std::move(input), std::move(store));
  }
  return std::make_shared<CacheInOrder>(std::move(input), std::move(store));
}

void edit_cached_ticket(Ticket& ticket, const std::function<void(Ticket&)>& edit) {
  const Stage* first = ticket.steps.empty() ? nullptr : ticket.steps.front().stage;
  if (const auto* cache = dynamic_cast<const CacheInOrder*>(first)) {
    cache->edit_inner(ticket.value, edit);
  }
}

}  // namespace hr
