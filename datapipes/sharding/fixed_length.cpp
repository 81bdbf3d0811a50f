#include "datapipes/sharding/fixed_length.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "datapipes/model/ticket.h"
#include "datapipes/sharding/leftover.h"

namespace hr {
namespace {

/// The first lap is the epoch itself, so that a length to spare changes nothing in it.
Key lap_key(Key epoch, std::uint64_t lap) {
  return lap == 0 ? epoch : epoch.fold(UINT64_MAX - 2).fold(lap);
}

[[noreturn]] void throw_empty(const Stage& stage) {
  throw DataError(fmt::format(
      "{} has nothing to fill its epoch with: {} gives no sample{}", stage.describe(),
      stage.inputs().front()->describe(),
      stage.share().world_size == 1
          ? ""
          : fmt::format(" on rank {} of {}", stage.share().rank, stage.share().world_size)));
}

template <class Base>
class FixedLength : public Base {
 public:
  FixedLength(StagePtr input, std::uint64_t length) : Base({std::move(input)}), length_(length) {}

  std::string describe() const override { return fmt::format("with_epoch({})", length_); }

 protected:
  std::uint64_t length_;
};

class FixedLengthAtRandom final : public FixedLength<MapPipe>, public Leftover {
 public:
  using FixedLength::FixedLength;

  std::uint64_t size() const override { return length_; }

  Value get(std::uint64_t index, const Place& place) const override {
    Place in_lap = place;
    in_lap.epoch = lap_key(place.epoch, index / lap());
    return source().get(index % lap(), in_lap);
  }
  void expect(std::uint64_t index, Key epoch) const override {
    source().expect(index % lap(), lap_key(epoch, index / lap()));
  }
  std::string name(std::uint64_t index, Key epoch) const override {
    return source().name(index % lap(), lap_key(epoch, index / lap()));
  }

  Tally leftover(std::uint64_t /*start*/) const override {
    const std::uint64_t once = std::min(length_, lap());
    return {length_ - once, lap() - once};
  }

 private:
  const MapPipe& source() const { return static_cast<const MapPipe&>(*inputs().front()); }
  std::uint64_t lap() const { return source().size(); }
};

/// Has a later lap's tickets redeemed under that lap's key.
class LapExecutor final : public Executor {
 public:
  LapExecutor(Executor& inner, Key lap) : inner_(inner), lap_(lap) {}

  Wait start(std::vector<Ticket> tickets, std::uint64_t number) override {
    for (Ticket& ticket : tickets) {
      pin_epoch(ticket, lap_);
    }
    return inner_.start(std::move(tickets), number);
  }
  std::size_t width() const override { return inner_.width(); }

 private:
  Executor& inner_;
  Key lap_;
};

class FixedLengthCursor final : public Cursor {
 public:
  FixedLengthCursor(const Stage& stage, std::uint64_t length, const Run& run)
      : stage_(stage), length_(length), run_(run) {
    open_lap();
  }

  std::optional<Ticket> next() override {
    if (given_ >= length_) {
      return std::nullopt;
    }
    std::optional<Ticket> ticket = input_->next();
    if (!ticket && given_ > 0) {
      if (!std::ranges::all_of(stages_of(stage_), &Stage::replayable)) {
        throw DataError(
            fmt::format("{} needs more than the {} samples that came, and stdin or a "
                        "named pipe cannot be read again",
                        stage_.describe(), given_));
      }
      ++lap_;
      open_lap();
      ticket = input_->next();
    }
    if (!ticket) {
      throw_empty(stage_);
    }
    ++given_;
    if (lap_ > 0) {
      pin_epoch(*ticket, lap_key(run_.epoch, lap_));
    }
    count();
    return ticket;
  }

  Value save() const override { return list_of(given_, lap_, input_->save()); }

  void restore(const Value& state) override {
    given_ = static_cast<std::uint64_t>(state[0].as_int());
    lap_ = static_cast<std::uint64_t>(state[1].as_int());
    if (lap_ > 0) {
      open_lap();
    }
    input_->restore(state[2]);
  }

 private:
  void open_lap() {
    input_.reset();
    Run run = run_;
    if (lap_ > 0) {
      run.epoch = lap_key(run_.epoch, lap_);
      run.tally = nullptr;
      if (run.archive_order) {
        run.archive_order = lap_key(*run.archive_order, lap_);
      }
      if (run.executor != nullptr) {
        run.executor = &executor_.emplace(*run_.executor, run.epoch);
      }
    }
    input_ = open_cursor(*stage_.inputs().front(), run);
  }

  void count() const {
    if (run_.tally == nullptr) {
      return;
    }
    run_.tally->repeated += lap_ > 0 ? 1 : 0;
    if (lap_ == 0 && given_ == length_) {
      const std::uint64_t all = length_of(*stage_.inputs().front()).value_or(0);
      run_.tally->dropped += all - std::min(all, length_);
    }
  }

  const Stage& stage_;
  std::uint64_t length_;
  Run run_;
  std::optional<LapExecutor> executor_;
  std::unique_ptr<Cursor> input_;
  std::uint64_t given_ = 0;
  std::uint64_t lap_ = 0;
};

class FixedLengthInOrder final : public FixedLength<IterPipe> {
 public:
  using FixedLength::FixedLength;

  std::unique_ptr<Cursor> open(const Run& run) const override {
    return std::make_unique<FixedLengthCursor>(*this, length_, run);
  }
  std::optional<std::uint64_t> length() const override { return length_; }
  bool defers() const override { return hr::defers(*inputs().front()); }
};

}  // namespace

StagePtr fixed_length_stage(StagePtr input, std::int64_t length) {
  if (length < 1) {
    throw std::invalid_argument(
        fmt::format("an epoch must hold at least 1 sample, not {}", length));
  }
  const auto count = static_cast<std::uint64_t>(length);
  const MapPipe* map = as_map(*input);
  if (map == nullptr) {
    return std::make_shared<FixedLengthInOrder>(std::move(input), count);
  }
  StagePtr stage = std::make_shared<FixedLengthAtRandom>(std::move(input), count);
  if (map->size() == 0) {
    throw_empty(*stage);
  }
  return stage;
}

}  // namespace hr
