#include "loader/work/assembler.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/stage_clock.h"
#include "base/text.h"
#include "loader/work/split_image.h"
#include "sampler/permutation.h"
#include "value/error_value.h"
#include "value/object.h"

namespace hr {
namespace {

/// How many samples of the dataset are tried for one hole, before the batch's own are.
constexpr int kTries = 8;

/// Thrown where the policy is to raise.
struct Refused {
  Value error;
};

class Assembler {
 public:
  Assembler(Samples& samples, const BatchTask& task, const WorkPlan& work,
            const TaskContext& context)
      : samples_(samples), task_(task), work_(work), context_(context) {
    if (work.form == WorkPlan::Form::collated) {
      collator_.emplace(samples.size(), work.collate, context.allocator(),
                        [this](std::size_t i) { return name(i); });
      collator_->keep_levels(work.keeps_levels ? split_image : nullptr);
    }
  }

  BatchResult run() && {
    try {
      for (std::size_t row = 0; row < samples_.size(); ++row) {
        if (const std::exception_ptr error = add(row, row)) {
          recover(row, error);
        }
      }
      if (work_.even && result_.samples == 0 && samples_.substitutes() > 0) {
        for (std::size_t row = 0; row < samples_.size(); ++row) {
          result_.replaced += fill_hole(row) ? 1 : 0;
        }
      }
    } catch (Refused& refused) {
      result_.error = std::move(refused.error);
      result_.samples = 0;
      result_.replaced = 0;
      result_.bad.clear();
      return std::move(result_);
    }
    // A batch sampler's own empty batch is still for a collate_fn to judge.
    if (result_.samples > 0 || samples_.size() == 0) {
      context_.at(kAllItems);
      result_.batch = finish();
    }
    return std::move(result_);
  }

 private:
  std::string name(std::size_t i) const { return task_.name(samples_.item(i), work_); }

  /// The error, if the sample is at fault.
  std::exception_ptr add(std::size_t i, std::size_t row) {
    context_.at(samples_.item(i));
    try {
      Value sample = samples_.fetch(i, row);
      if (collator_) {
        const Timed timed(Activity::collate);
        collator_->add(sample, i);
      } else {
        list_.push_back(materialized(std::move(sample)));
      }
      ++result_.samples;
      return nullptr;
    } catch (const CollateError&) {
      // It takes two samples to differ, and nothing says which one is wrong.
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const NetworkError&) {
      // The sample is not at fault, and another run would have it.
      Value captured = capture_error(std::current_exception());
      add_note(captured, "in " + name(i));
      throw Refused{std::move(captured)};
    } catch (const std::exception&) {
      if (is_interruption(std::current_exception())) {
        throw;
      }
      return std::current_exception();
    }
  }

  void recover(std::size_t row, const std::exception_ptr& error) {
    const OnError action = work_.on_error ? work_.on_error(error) : OnError::raise;
    Value captured = capture_error(error);
    if (action == OnError::raise) {
      add_note(captured, "in " + name(row));
      throw Refused{std::move(captured)};
    }
    constexpr std::size_t kLongest = 1000;
    result_.bad.push_back({name(row), printable(captured_message(captured).substr(0, kLongest))});
    if (action == OnError::replace && fill_hole(row)) {
      ++result_.replaced;
    }
  }

  bool fill_hole(std::size_t row) {
    // No step of a pipe has this number, so the choice is independent of the sample's own draws.
    const Key key = task_.epoch.fold(task_.position + row * task_.stride).fold(UINT64_MAX);
    Rng rng(key);
    for (int tries = samples_.substitutes() > 0 ? kTries : 0; tries > 0; --tries) {
      if (!add(samples_.size() + rng.below(samples_.substitutes()), row)) {
        return true;
      }
    }
    broken_.resize(samples_.size());
    broken_[row] = true;
    const Permutation mates(samples_.size(), key);
    for (std::size_t turn = 0; turn < samples_.size(); ++turn) {
      const std::size_t mate = mates[turn];
      if (!broken_[mate] && !add(mate, row)) {
        return true;
      }
      broken_[mate] = true;
    }
    return false;
  }

  Value finish() {
    const Timed timed(Activity::collate);
    if (collator_) {
      return collator_->finish();
    }
    Value batch = work_.form == WorkPlan::Form::single ? std::move(list_.at(0)) : std::move(list_);
    return work_.finish ? work_.finish(std::move(batch)) : std::move(batch);
  }

  Samples& samples_;
  const BatchTask& task_;
  const WorkPlan& work_;
  const TaskContext& context_;
  std::optional<Collator> collator_;
  List list_;
  std::vector<bool> broken_;
  BatchResult result_;
};

}  // namespace

BatchResult assemble(Samples& samples, const BatchTask& task, const WorkPlan& work,
                     const TaskContext& context) {
  return Assembler(samples, task, work, context).run();
}

}  // namespace hr
