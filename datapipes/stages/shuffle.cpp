#include "datapipes/stages/shuffle.h"

#include <deque>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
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
  BufferCursor(std::unique_ptr<Cursor> input, std::uint64_t size, Key key)
      : input_(std::move(input)), size_(size), key_(key) {}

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
    const auto target = static_cast<std::uint64_t>(state[0].as_int());
    read_ = static_cast<std::uint64_t>(state[1].as_int());
    input_->restore(state[2]);
    // Whenever a full buffer reads, all its slots but one are taken.
    slots_.resize(std::min(read_, size_ - 1));
    given_ = read_ - slots_.size();
    while (given_ < target && next()) {
    }
    for (const Slot& slot : slots_) {
      if (slot.mark == nullptr) {
        throw DataError("the saved state of a shuffle buffer does not fit this pipe");
      }
    }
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

  void read_one() {
    // Rare enough to cost nothing, and at the same tickets after a restore.
    if (marks_.empty() || read_ % std::max<std::uint64_t>(size_, 256) == 0) {
      marks_.push_back(std::make_shared<const Mark>(Mark{read_, input_->save()}));
    }
    std::optional<Ticket> ticket = input_->next();
    ended_ = !ticket;
    if (ticket) {
      slots_.push_back({std::move(*ticket), marks_.back()});
      ++read_;
    }
  }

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
    return std::make_unique<BufferCursor>(open_cursor(*inputs().front(), upstream), size_,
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
