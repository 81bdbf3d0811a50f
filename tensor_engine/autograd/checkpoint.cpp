/// The segment is recorded as any code is, so outputs without a gradient and parts under no_grad
/// need no care. Only what its nodes save is replaced, by the number of the saving.
#include "tensor_engine/autograd/checkpoint.h"

#include <fmt/core.h>

#include <mutex>
#include <stdexcept>
#include <utility>

#include "base/error.h"
#include "tensor_engine/autograd/history.h"
#include "tensor_engine/core/generator.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/thread_generator.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::autograd {
namespace {

using Tensors = std::vector<Tensor>;
using Step = std::function<Tensor(const Tensor&)>;

/// Puts the default generator in a state, until the end of the scope.
class Rewound {
 public:
  Rewound(std::uint64_t seed, std::uint64_t drawn) { current_generator().set_state(seed, drawn); }
  Rewound(const Rewound&) = delete;
  Rewound& operator=(const Rewound&) = delete;
  ~Rewound() { current_generator().set_state(seed_, drawn_); }

 private:
  std::uint64_t seed_ = current_generator().initial_seed();
  std::uint64_t drawn_ = current_generator().drawn();
};

class Replay;

struct Dropped final : Stand {
  Tensor tensor() override;

  std::shared_ptr<Replay> replay;
  Dims shape;
  DType dtype{};

  /// Guarded by the replay's mutex.
  Tensor again;
};

/// What the second run saves.
struct Collector final : Saver {
  std::shared_ptr<Stand> stand_for(const Tensor& tensor) override {
    saved.push_back(detached(tensor));
    return nullptr;
  }

  Tensors saved;
};

class Replay final : public Saver, public std::enable_shared_from_this<Replay> {
 public:
  Replay(Segment segment, Tensors inputs, CheckpointOptions options)
      : segment_(std::move(segment)), inputs_(std::move(inputs)), options_(options) {
    for (const Tensor& input : inputs_) {
      versions_.push_back(input.defined() ? input.storage()->version() : 0);
    }
  }

  Tensors run() {
    const dispatch::Scoped<Saver*> saving(saver(), this);
    try {
      Tensors outputs = segment_(inputs_);
      check_inputs();
      finished_ = true;
      return outputs;
    } catch (...) {
      // An input that was written to has this segment in its history, which would be a cycle.
      segment_ = nullptr;
      inputs_.clear();
      throw;
    }
  }

  std::shared_ptr<Stand> stand_for(const Tensor& tensor) override {
    auto stand = std::make_shared<Dropped>();
    stand->replay = shared_from_this();
    stand->shape = tensor.shape();
    stand->dtype = tensor.dtype();
    stands_.push_back(stand);
    return stand;
  }

  Tensor tensor_of(const Dropped& stand) {
    if (const std::lock_guard lock(mutex_); stand.again.defined()) {
      return stand.again;
    }
    // Not under the lock, since the segment may need Python's. Two passes may both do it.
    Tensors saved = run_again();
    for (std::size_t i = 0; i < stands_.size(); ++i) {
      if (const std::shared_ptr<Dropped> each = stands_[i].lock()) {
        if (saved[i].shape() != each->shape || saved[i].dtype() != each->dtype) {
          differs(fmt::format("tensor {} that it saved was {} {}, and is now {} {}", i,
                              name_of(each->dtype), to_string(each->shape),
                              name_of(saved[i].dtype()), to_string(saved[i].shape())));
        }
        const std::lock_guard lock(mutex_);
        std::swap(each->again, saved[i]);
      }
    }
    const std::lock_guard lock(mutex_);
    return stand.again;
  }

 private:
  [[noreturn]] static void differs(const std::string& how) {
    throw Error("checkpoint: the function did something else when it was run again: " + how);
  }

  void check_inputs() const {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].defined() && inputs_[i].storage()->version() != versions_[i]) {
        throw Error(fmt::format(
            "checkpoint: input {} has been modified by an inplace operation, so the function "
            "cannot be run again. Write to a clone().",
            i));
      }
    }
  }

  Tensors run_again() const {
    if (!segment_) {
      throw Error("checkpoint: the function failed, so it cannot be run again");
    }
    check_inputs();
    std::optional<Rewound> rewound;
    if (options_.preserve_rng_state) {
      rewound.emplace(seed_, drawn_);
    }
    dispatch::Modes mode = mode_;
    mode.observer = dispatch::modes().observer;
    const dispatch::Scoped as_before(dispatch::modes(), mode);
    Collector collector;
    const dispatch::Scoped<Saver*> saving(saver(), &collector);
    segment_(inputs_);
    // A backward pass inside the segment comes here before the first run has saved everything.
    const std::size_t count = collector.saved.size();
    if (finished_ ? count != stands_.size() : count < stands_.size()) {
      differs(fmt::format("it saved {} tensors, and now {}", stands_.size(), count));
    }
    return std::move(collector.saved);
  }

  Segment segment_;
  Tensors inputs_;
  CheckpointOptions options_;
  std::vector<std::uint64_t> versions_;
  dispatch::Modes mode_ = dispatch::modes();
  std::uint64_t seed_ = current_generator().initial_seed();
  std::uint64_t drawn_ = current_generator().drawn();
  std::vector<std::weak_ptr<Dropped>> stands_;
  bool finished_ = false;
  std::mutex mutex_;
};

Tensor Dropped::tensor() {
  return replay->tensor_of(*this);
}

}  // namespace

Tensors checkpoint(Segment segment, const Tensors& inputs, const CheckpointOptions& options) {
  if (!is_grad_enabled()) {
    return segment(inputs);
  }
  return std::make_shared<Replay>(std::move(segment), inputs, options)->run();
}

Tensor checkpoint(Step segment, const Tensor& input, const CheckpointOptions& options) {
  Segment listed = [step = std::move(segment)](const Tensors& x) { return Tensors{step(x[0])}; };
  return checkpoint(std::move(listed), Tensors{input}, options)[0];
}

Tensor checkpoint_sequential(const std::vector<Step>& steps, int segments, Tensor input,
                             const CheckpointOptions& options) {
  if (segments < 1 || std::cmp_greater(segments, steps.size())) {
    throw std::invalid_argument(fmt::format(
        "checkpoint_sequential: {} steps cannot be cut into {} segments", steps.size(), segments));
  }
  const std::ptrdiff_t length = std::ssize(steps) / segments;
  for (int i = 0; i < segments; ++i) {
    const bool last = i + 1 == segments;
    const auto first = steps.begin() + i * length;
    const Step part = [own = std::vector(first, last ? steps.end() : first + length)](Tensor x) {
      for (const Step& step : own) {
        x = step(x);
      }
      return x;
    };
    input = last ? part(input) : checkpoint(part, input, options);
  }
  return input;
}

}  // namespace hr::autograd
