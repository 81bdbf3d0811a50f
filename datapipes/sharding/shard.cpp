#include "datapipes/sharding/shard.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/sharding/job.h"
#include "datapipes/sharding/leftover.h"

namespace hr {
namespace {

struct Deals {
  virtual ~Deals() = default;
  virtual const Deal& deal() const = 0;
};

template <class Base>
class Shard : public Base, public Deals {
 public:
  Shard(StagePtr input, Deal deal, std::string mark)
      : Base({std::move(input)}), deal_(deal), mark_(std::move(mark)) {
    this->narrow_share(deal.part);
  }

  std::string describe() const override {
    return fmt::format("shard({}, {}{}{})", deal_.part.rank, deal_.part.world_size,
                       deal_.remainder == Remainder::pad ? "" : ", " + remainder(), mark());
  }
  std::string identity() const override { return "shard(" + remainder() + mark() + ")"; }
  const Deal& deal() const override { return deal_; }

 protected:
  const Stage& input() const { return *this->inputs().front(); }
  bool marks() const { return !mark_.empty(); }

  Value marked(Value sample, bool padding) const {
    if (!marks()) {
      return sample;
    }
    if (sample.is_sequence()) {
      sample.items().emplace_back(padding);
      return sample;
    }
    if (sample.kind() != Value::Kind::dict) {
      return tuple_of(std::move(sample), padding);
    }
    if (sample.find(mark_) != nullptr) {
      throw DataError("shard() cannot mark padding in " + quote(mark_) +
                      ": the sample has that field already");
    }
    sample.set(mark_, padding);
    return sample;
  }

 private:
  std::string remainder() const {
    return deal_.remainder == Remainder::pad    ? "remainder='pad'"
           : deal_.remainder == Remainder::drop ? "remainder='drop'"
                                                : "remainder='uneven'";
  }
  std::string mark() const { return marks() ? ", mark=" + quote(mark_) : ""; }

  Deal deal_;
  std::string mark_;
};

class ShardAtRandom final : public Shard<MapPipe>, public Leftover {
 public:
  using Shard::Shard;

  std::uint64_t size() const override { return deal().count(0, source().size()); }

  Value get(std::uint64_t index, const Place& place) const override {
    Place whole = place;
    whole.position = among_all(place.position);
    return marked(source().get(inner(index), whole), among_all(index) >= source().size());
  }
  void expect(std::uint64_t index, Key epoch) const override {
    source().expect(inner(index), epoch);
  }
  std::string name(std::uint64_t index, Key epoch) const override {
    return source().name(inner(index), epoch);
  }

  Tally leftover(std::uint64_t start) const override {
    const std::uint64_t given = deal().count(start, source().size());
    const std::uint64_t due = Deal{deal().part, Remainder::uneven}.count(start, source().size());
    return {given - std::min(given, due), due - std::min(given, due)};
  }

 private:
  const MapPipe& source() const { return static_cast<const MapPipe&>(input()); }
  std::uint64_t among_all(std::uint64_t index) const {
    return index * deal().part.world_size + deal().part.rank;
  }
  std::uint64_t inner(std::uint64_t index) const { return among_all(index) % source().size(); }
};

/// Reads a whole round for each ticket, so that it stands at the same place on every rank.
class ShardCursor final : public Cursor {
 public:
  ShardCursor(const Stage& stage, const Deal& deal, bool marks, const Run& run)
      : stage_(stage), deal_(deal), marks_(marks), run_(run), tally_(run.tally) {
    // Every rank sees all that happens upstream, and one counts it.
    run_.tally = deal.part.rank == 0 ? run.tally : nullptr;
    input_ = open_cursor(*stage.inputs().front(), run_);
  }

  std::optional<Ticket> next() override {
    const std::uint64_t ranks = deal_.part.world_size;
    const std::uint64_t start = dealt_;
    const std::uint64_t ours = deal_.first(start) * ranks + deal_.part.rank;
    std::optional<Ticket> mine;
    std::optional<Ticket> other;
    while (dealt_ < start + ranks) {
      check_cancelled();
      std::optional<Ticket> ticket = input_->next();
      if (!ticket) {
        break;
      }
      (dealt_++ == ours ? mine : other) = std::move(ticket);
    }
    const bool short_round = dealt_ > start && dealt_ < start + ranks;
    const bool padding = short_round && !mine && deal_.remainder == Remainder::pad;
    if (padding) {
      mine = repetition_of(ours % dealt_).value_or(std::move(*other));
      count({.repeated = 1});
    } else if (short_round && mine && deal_.remainder == Remainder::drop) {
      mine.reset();
      count({.dropped = 1});
    }
    if (mine && marks_) {
      mine->steps.push_back({&stage_, padding ? 1U : 0U});
    }
    return mine;
  }

  Value save() const override { return Dict{{kShardField, dealt_}, {"input", input_->save()}}; }

  void restore(const Value& state) override {
    dealt_ = static_cast<std::uint64_t>(state[kShardField].as_int());
    input_->restore(state["input"]);
  }

 private:
  /// Read anew, since a resumed run has not seen it. Nothing if the input cannot be.
  std::optional<Ticket> repetition_of(std::uint64_t position) const {
    if (!std::ranges::all_of(stages_of(stage_), &Stage::replayable)) {
      return std::nullopt;
    }
    Run again = run_;
    again.tally = nullptr;
    const std::unique_ptr<Cursor> cursor = open_cursor(*stage_.inputs().front(), again);
    for (std::uint64_t i = 0; i < position; ++i) {
      check_cancelled();
      cursor->next();
    }
    return cursor->next();
  }

  void count(Tally more) const {
    if (tally_ != nullptr) {
      tally_->repeated += more.repeated;
      tally_->dropped += more.dropped;
    }
  }

  const Stage& stage_;
  Deal deal_;
  bool marks_;
  Run run_;
  Tally* tally_;
  std::unique_ptr<Cursor> input_;
  std::uint64_t dealt_ = 0;
};

class ShardInOrder final : public Shard<IterPipe> {
 public:
  using Shard::Shard;

  std::unique_ptr<Cursor> open(const Run& run) const override {
    return std::make_unique<ShardCursor>(*this, deal(), marks(), run);
  }
  std::optional<std::uint64_t> length() const override {
    const std::optional<std::uint64_t> size = length_of(input());
    return size ? std::optional(deal().count(0, *size)) : std::nullopt;
  }
  bool defers() const override { return marks() || hr::defers(input()); }

  /// The step's position says only whether the sample is padding.
  Value work(Value sample, const Place& place) const override {
    return marked(std::move(sample), place.position != 0);
  }
};

Share part_for(const ShardOptions& options) {
  std::optional<Share> job;
  if (!options.rank || !options.world_size) {
    job = share_of_job();
    if (!job && (options.rank.value_or(0) != 0 || options.world_size.value_or(1) != 1)) {
      throw std::invalid_argument(
          "shard() needs both rank and world_size, or the variables RANK and WORLD_SIZE");
    }
  }
  const Share known = job.value_or(Share());
  const std::int64_t rank = options.rank.value_or(static_cast<std::int64_t>(known.rank));
  const std::int64_t ranks =
      options.world_size.value_or(static_cast<std::int64_t>(known.world_size));
  if (ranks < 1 || ranks > INT32_MAX) {
    throw std::invalid_argument(
        fmt::format("world_size must be from 1 to {}, not {}", INT32_MAX, ranks));
  }
  if (rank < 0 || rank >= ranks) {
    throw std::invalid_argument(fmt::format("rank must be from 0 to {}, not {}", ranks - 1, rank));
  }
  return {static_cast<std::uint64_t>(rank), static_cast<std::uint64_t>(ranks)};
}

bool is_even(const Stage* stage) {
  const Deal* deal = deal_of(*stage);
  return deal != nullptr && deal->remainder != Remainder::uneven;
}

}  // namespace

std::uint64_t Deal::first(std::uint64_t start) const {
  return (start + part.world_size - 1 - part.rank) / part.world_size;
}

std::uint64_t Deal::count(std::uint64_t start, std::uint64_t size) const {
  start = std::min(start, size);
  if (remainder == Remainder::uneven) {
    return first(size) - first(start);
  }
  return (size - start + (remainder == Remainder::pad ? part.world_size - 1 : 0)) / part.world_size;
}

StagePtr shard_stage(StagePtr input, const ShardOptions& options) {
  const Deal deal{part_for(options), options.remainder};
  if (as_map(*input) != nullptr) {
    return std::make_shared<ShardAtRandom>(std::move(input), deal, options.mark);
  }
  return std::make_shared<ShardInOrder>(std::move(input), deal, options.mark);
}

const Deal* deal_of(const Stage& stage) {
  const auto* deals = dynamic_cast<const Deals*>(&stage);
  return deals == nullptr ? nullptr : &deals->deal();
}

bool is_sharded(const Stage& pipe) {
  return std::ranges::any_of(stages_of(pipe),
                             [](const Stage* stage) { return deal_of(*stage) != nullptr; });
}

bool is_evenly_sharded(const Stage& pipe) {
  return std::ranges::any_of(stages_of(pipe), is_even);
}

void check_even(const Stage& pipe) {
  if (pipe.share().world_size == 1 || !is_evenly_sharded(pipe) || length_of(pipe) ||
      pipe.endless()) {
    return;
  }
  const Stage* culprit = &pipe;
  while (true) {
    const auto& inputs = culprit->inputs();
    const auto unknown =
        std::ranges::find_if(inputs, [](const StagePtr& input) { return !length_of(*input); });
    if (unknown == inputs.end()) {
      break;
    }
    culprit = unknown->get();
  }
  throw std::invalid_argument(fmt::format(
      "shard() cannot promise all {} ranks as many batches, since only reading tells how many "
      "samples {} gives. Run `headrace index` on the data and open it with hr.datasets.open, or "
      "fix the length with with_epoch(n). For evaluation, shard(remainder=\"uneven\") gives each "
      "sample once.",
      pipe.share().world_size, culprit->describe()));
}

Tally leftover_of(const Stage& pipe, std::uint64_t start) {
  const auto* own = dynamic_cast<const Leftover*>(&pipe);
  Tally tally = own == nullptr ? Tally() : own->leftover(start);
  if (const Deal* deal = deal_of(pipe); deal != nullptr && deal->part.rank != 0) {
    return tally;
  }
  for (const StagePtr& input : pipe.inputs()) {
    const Tally upstream = leftover_of(*input, start);
    tally = {tally.repeated + upstream.repeated, tally.dropped + upstream.dropped};
  }
  return tally;
}

}  // namespace hr
