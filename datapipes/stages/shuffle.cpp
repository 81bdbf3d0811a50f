#include "datapipes/stages/shuffle.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/stages/state.h"
#include "sampler/permutation.h"

namespace hr {
namespace {

class GlobalShuffle final : public MapPipe {
 public:
  explicit GlobalShuffle(StagePtr input) : MapPipe({std::move(input)}) {}

  std::string describe() const override { return "shuffle()"; }
  int random_steps() const override { return 1; }
  std::uint64_t size() const override { return source().size(); }
  Value get(std::uint64_t index, const Place& place) const override {
    return source().get(permuted(index, place.epoch), place);
  }
  void expect(std::uint64_t index, Key epoch) const override {
    source().expect(permuted(index, epoch), epoch);
  }
  std::string name(std::uint64_t index, Key epoch) const override {
    return source().name(permuted(index, epoch), epoch);
  }

 private:
  const MapPipe& source() const { return static_cast<const MapPipe&>(*inputs().front()); }
  std::uint64_t permuted(std::uint64_t index, Key epoch) const {
    return Permutation(size(), order_key(epoch))[index];
  }
};

// Note [Saving a shuffle buffer]
// Which slot leaves next depends on the count of tickets given out, and on nothing else. So the
// state is that count, and a mark of the input from before the oldest ticket still in the buffer.
// Restoring fills the slots with blanks, reads on from the mark and drops what leaves until the
// count is reached, by when every blank has left. That costs about n ln n tickets and no work.
class BufferCursor final : public Cursor {
 public:
  BufferCursor(const Stage& stage, std::unique_ptr<Cursor> input, std::uint64_t size, Key key)
      : stage_(stage), input_(std::move(input)), size_(size), key_(key) {}

  std::optional<Ticket> next() override {
    while (!ended_ && slots_.size() < size_) {
      check_cancelled();
      read_one();
    }
    if (slots_.empty()) {
      return std::nullopt;
    }
    std::swap(slots_[Rng(key_.fold(given_++)).below(slots_.size())], slots_.back());
    Ticket ticket = std::move(slots_.back().ticket);
    slots_.pop_back();
    while (marks_.size() > 1 && marks_.front().use_count() == 1) {
      marks_.pop_front();
    }
    return ticket;
  }

  Value save() const override {
    return marks_.empty() ? list_of(given_, read_, input_->save())
                          : list_of(given_, marks_.front()->read, marks_.front()->state);
  }

  void restore(const Value& state) override {
    const List& items = state_items(state, 3, stage_);
    const std::uint64_t target = state_count(items[0], stage_);
    read_ = state_count(items[1], stage_);
    // A ticket outstays this many turns of the buffer with a chance of e^-100.
    constexpr std::uint64_t kTurns = 100;
    check_state(read_ % period() == 0 && (target - std::min(target, read_)) / period() <= kTurns,
                stage_);
    input_->restore(items[2]);
    // Whenever a full buffer reads, all its slots but one are taken.
    slots_.resize(std::min(read_, size_ - 1));
    given_ = read_ - slots_.size();
    while (given_ < target && next()) {
    }
    const auto is_blank = [](const Slot& slot) { return slot.mark == nullptr; };
    check_state(given_ == target && std::ranges::none_of(slots_, is_blank), stage_);
  }

 private:
  struct Mark {
    std::uint64_t read;
    Value state;
  };

  struct Slot {
    Ticket ticket;
    std::shared_ptr<const Mark> mark;
  };

  /// Marks are rare enough to cost nothing, and at the same tickets after a restore.
  std::uint64_t period() const { return std::max<std::uint64_t>(size_, 256); }

  void read_one() {
    if (marks_.empty() || read_ % period() == 0) {
      marks_.push_back(std::make_shared<const Mark>(Mark{read_, input_->save()}));
    }
    std::optional<Ticket> ticket = input_->next();
    ended_ = !ticket;
    if (ticket) {
      slots_.push_back({std::move(*ticket), marks_.back()});
      ++read_;
    }
  }

  const Stage& stage_;
  std::unique_ptr<Cursor> input_;
  std::uint64_t size_;
  Key key_;
  std::vector<Slot> slots_;
  std::deque<std::shared_ptr<const Mark>> marks_;  // from the oldest that a slot still holds
  std::uint64_t read_ = 0;
  std::uint64_t given_ = 0;
  bool ended_ = false;
};

class BufferShuffle final : public IterPipe {
 public:
  BufferShuffle(StagePtr input, std::uint64_t size) : IterPipe({std::move(input)}), size_(size) {}

  std::string describe() const override { return "shuffle(" + std::to_string(size_) + ")"; }
  int random_steps() const override { return 1; }
  std::optional<std::uint64_t> length() const override { return length_of(*inputs().front()); }
  bool defers() const override { return hr::defers(*inputs().front()); }

  std::unique_ptr<Cursor> open(const Run& run) const override {
    const Key key = order_key(run.epoch);
    Run upstream = run;
    upstream.archive_order = key.fold(0);
    return std::make_unique<BufferCursor>(*this, open_cursor(*inputs().front(), upstream), size_,
                                          key.fold(1));
  }

 private:
  std::uint64_t size_;
};

}  // namespace

StagePtr shuffle_stage(StagePtr input) {
  if (as_map(*input) == nullptr) {
    throw TypeError("shuffle() needs random access, which " + input->describe() +
                    " does not give. Shuffle through a buffer instead, as in shuffle(10000).");
  }
  return std::make_shared<GlobalShuffle>(std::move(input));
}

StagePtr shuffle_stage(StagePtr input, std::int64_t size) {
  if (size < 1) {
    throw std::invalid_argument("a shuffle buffer must hold at least 1 sample, not " +
                                std::to_string(size));
  }
  return std::make_shared<BufferShuffle>(std::move(input), static_cast<std::uint64_t>(size));
}

}  // namespace hr
