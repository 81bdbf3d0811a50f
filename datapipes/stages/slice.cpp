#include "datapipes/stages/slice.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/cancellation.h"
#include "datapipes/stages/map.h"
#include "datapipes/stages/state.h"

namespace hr {
namespace {

constexpr std::uint64_t kNoEnd = UINT64_MAX;

/// The samples from `first` up to `end`.
struct Range {
  std::uint64_t first;
  std::uint64_t end;

  std::string describe() const {
    return end == kNoEnd ? fmt::format("skip({})", first) : fmt::format("take({})", end);
  }
  std::uint64_t size(std::uint64_t samples) const {
    return std::min(samples, end) - std::min(samples, first);
  }
};

/// A buffer downstream would otherwise reorder the archives, and change which samples are counted.
Run in_stored_order(Run run) {
  run.archive_order.reset();
  return run;
}

class SliceAtRandom final : public MapPipe {
 public:
  SliceAtRandom(StagePtr input, Range range)
      : MapPipe({std::move(input)}), source_(*as_map(*inputs().front())), range_(range) {}

  std::string describe() const override { return range_.describe(); }
  std::uint64_t size() const override { return range_.size(source_.size()); }
  Value get(std::uint64_t index, const Place& place) const override {
    return source_.get(range_.first + index, place);
  }
  void expect(std::uint64_t index, Key epoch) const override {
    source_.expect(range_.first + index, epoch);
  }
  std::string name(std::uint64_t index, Key epoch) const override {
    return source_.name(range_.first + index, epoch);
  }

 private:
  const MapPipe& source_;
  Range range_;
};

class SliceCursor final : public Cursor {
 public:
  SliceCursor(const Stage& stage, const Run& run, Range range)
      : stage_(stage), input_(open_cursor(*stage.inputs().front(), run)), range_(range) {}

  std::optional<Ticket> next() override {
    while (read_ < range_.end) {
      std::optional<Ticket> ticket = input_->next();
      if (!ticket || ++read_ > range_.first) {
        return ticket;
      }
      check_cancelled();
    }
    return std::nullopt;
  }

  Value save() const override { return list_of(read_, input_->save()); }

  void restore(const Value& state) override {
    const List& items = state_items(state, 2, stage_);
    read_ = state_count(items[0], stage_, range_.end);
    input_->restore(items[1]);
  }

 private:
  const Stage& stage_;
  std::unique_ptr<Cursor> input_;
  Range range_;
  std::uint64_t read_ = 0;
};

class SliceInOrder final : public IterPipe {
 public:
  SliceInOrder(StagePtr input, Range range) : IterPipe({std::move(input)}), range_(range) {}

  std::string describe() const override { return range_.describe(); }
  bool defers() const override { return hr::defers(*inputs().front()); }

  std::optional<std::uint64_t> length() const override {
    if (const std::optional<std::uint64_t> samples = length_of(*inputs().front())) {
      return range_.size(*samples);
    }
    const bool reached = range_.end == 0 || (range_.end != kNoEnd && inputs().front()->endless());
    return reached ? std::optional(range_.end) : std::nullopt;
  }

  std::unique_ptr<Cursor> open(const Run& run) const override {
    return std::make_unique<SliceCursor>(*this, in_stored_order(run), range_);
  }

 private:
  Range range_;
};

template <class Base>
class Enumerating : public Base {
 public:
  Enumerating(StagePtr input, std::int64_t start) : Base({std::move(input)}), start_(start) {}

  std::string describe() const override {
    return start_ == 0 ? "enumerate()" : fmt::format("enumerate({})", start_);
  }
  bool one_to_one() const override { return true; }

 protected:
  Value numbered(std::uint64_t index, Value sample) const {
    return tuple_of(static_cast<std::uint64_t>(start_) + this->global_position(index),
                    std::move(sample));
  }

 private:
  std::int64_t start_;
};

class EnumerateAtRandom final : public Enumerating<MapPipe> {
 public:
  using Enumerating::Enumerating;

  std::uint64_t size() const override { return source().size(); }
  Value get(std::uint64_t index, const Place& place) const override {
    return numbered(index, source().get(index, place));
  }
  void expect(std::uint64_t index, Key epoch) const override { source().expect(index, epoch); }
  std::string name(std::uint64_t index, Key epoch) const override {
    return source().name(index, epoch);
  }

 private:
  const MapPipe& source() const { return static_cast<const MapPipe&>(*inputs().front()); }
};

class EnumerateInOrder final : public Enumerating<IterPipe> {
 public:
  using Enumerating::Enumerating;

  std::unique_ptr<Cursor> open(const Run& run) const override {
    return step_cursor(*this, in_stored_order(run));
  }
  std::optional<std::uint64_t> length() const override { return length_of(*inputs().front()); }
  bool defers() const override { return true; }
  Value work(Value sample, const Place& place) const override {
    return numbered(place.position, std::move(sample));
  }
};

std::uint64_t checked(std::int64_t count, const char* stage) {
  if (count < 0) {
    throw std::invalid_argument(fmt::format("{} needs a count of 0 or more, not {}", stage, count));
  }
  return static_cast<std::uint64_t>(count);
}

StagePtr slice_stage(StagePtr input, Range range) {
  if (as_map(*input) != nullptr) {
    return std::make_shared<SliceAtRandom>(std::move(input), range);
  }
  return std::make_shared<SliceInOrder>(std::move(input), range);
}

}  // namespace

StagePtr take_stage(StagePtr input, std::int64_t count) {
  return slice_stage(std::move(input), {0, checked(count, "take()")});
}

StagePtr skip_stage(StagePtr input, std::int64_t count) {
  return slice_stage(std::move(input), {checked(count, "skip()"), kNoEnd});
}

StagePtr enumerate_stage(StagePtr input, std::int64_t start) {
  if (as_map(*input) != nullptr) {
    return std::make_shared<EnumerateAtRandom>(std::move(input), start);
  }
  return std::make_shared<EnumerateInOrder>(std::move(input), start);
}

}  // namespace hr
