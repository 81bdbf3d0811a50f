#include "datapipes/stages/branch.h"

#include <algorithm>
#include <stdexcept>

#include "datapipes/model/ticket.h"

namespace hr {
namespace {

class BranchCursor final : public Cursor {
 public:
  BranchCursor(const Stage& input, const Run& run)
      : input_(open_cursor(input, run)), epoch_(run.epoch) {}

  std::optional<Ticket> next() override {
    std::optional<Ticket> ticket = input_->next();
    if (ticket) {
      pin_epoch(*ticket, epoch_);
    }
    return ticket;
  }

  Value save() const override { return input_->save(); }
  void restore(const Value& state) override { input_->restore(state); }

 private:
  std::unique_ptr<Cursor> input_;
  Key epoch_;
};

}  // namespace

Run branch_run(Run run, std::uint64_t number) {
  run.epoch = branch_key(run.epoch, number);
  if (run.archive_order) {
    run.archive_order = branch_key(*run.archive_order, number);
  }
  return run;
}

std::unique_ptr<Cursor> open_branch(const Stage& input, const Run& run, std::uint64_t number) {
  return std::make_unique<BranchCursor>(input, branch_run(run, number));
}

std::optional<std::uint64_t> total_length(const std::vector<StagePtr>& inputs) {
  std::uint64_t total = 0;
  for (const StagePtr& input : inputs) {
    const std::optional<std::uint64_t> length = length_of(*input);
    if (!length) {
      return std::nullopt;
    }
    if (*length > INT64_MAX - total) {
      throw std::invalid_argument("a pipe cannot have more than 2**63 samples");
    }
    total += *length;
  }
  return total;
}

bool any_defers(const std::vector<StagePtr>& inputs) {
  return std::ranges::any_of(inputs, [](const StagePtr& input) { return defers(*input); });
}

}  // namespace hr
