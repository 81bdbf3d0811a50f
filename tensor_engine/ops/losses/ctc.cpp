/// Connectionist temporal classification (Graves and others, 2006).
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "tensor_engine/api/losses_operators.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cuda/folds/classes.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/losses/loss.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;
using cuda::Labelling;

constexpr double kNever = -std::numeric_limits<double>::infinity();

double log_sum(double a, double b, double c = kNever) {
  const double largest = std::max({a, b, c});
  if (largest == kNever) {
    return a + b + c;
  }
  return largest + std::log(std::exp(a - largest) + std::exp(b - largest) + std::exp(c - largest));
}

/// The alignments of one sample. Its states are its labels, with a blank before and after each.
class Lattice {
 public:
  Lattice(const Int* labels, Int count, Int blank, Int steps)
      : width_(2 * count + 1), steps_(steps), states_(static_cast<std::size_t>(width_), blank) {
    for (Int i = 0; i < count; ++i) {
      states_[2 * i + 1] = labels[i];
    }
  }

  /// Takes the log-probabilities of the states from rows that are `pitch` apart.
  template <class T>
  void read(const T* rows, Int pitch) {
    scores_.reserve(static_cast<std::size_t>(element_count({steps_, width_})));
    for (Int step = 0; step < steps_; ++step) {
      for (const Int label : states_) {
        scores_.push_back(rows[step * pitch + label]);
      }
    }
  }

  double loss() const { return -total(paths()); }

  /// Calls `add(step, label, p)` with the probability of each state at each step, given the labels.
  /// It leaves the lattice reversed.
  template <class Add>
  void visit_posteriors(const Add& add) {
    const std::vector<double> before = paths();
    const double all = total(before);
    std::ranges::reverse(states_);
    std::ranges::reverse(scores_);
    const std::vector<double> after = paths();
    const Int last = steps_ * width_ - 1;
    for (Int i = 0; i <= last; ++i) {
      const double through =
          scores_[i] == kNever ? kNever : before[last - i] + after[i] - scores_[i];
      add((last - i) / width_, states_[i % width_], std::exp(through - all));
    }
  }

 private:
  /// For each step and state, the log-probability of the paths that end there.
  std::vector<double> paths() const {
    std::vector<double> sums = scores_;
    for (Int state = 2; state < width_ && steps_ > 0; ++state) {
      sums[state] = kNever;
    }
    for (Int step = 1; step < steps_; ++step) {
      const double* above = sums.data() + (step - 1) * width_;
      for (Int state = 0; state < width_; ++state) {
        const bool skips = state > 1 && states_[state] != states_[state - 2];
        sums[step * width_ + state] += log_sum(above[state], state > 0 ? above[state - 1] : kNever,
                                               skips ? above[state - 2] : kNever);
      }
    }
    return sums;
  }

  double total(const std::vector<double>& sums) const {
    if (steps_ == 0) {
      return width_ == 1 ? 0 : kNever;
    }
    return log_sum(sums.back(), width_ > 1 ? sums[sums.size() - 2] : kNever);
  }

  Int width_;
  Int steps_;
  std::vector<Int> states_;
  std::vector<double> scores_;
};

/// Checks the lengths, which the host needs to size the lattices. `targets` has a row for each
/// sample, or is all of them joined.
std::vector<gpu::CtcSample> samples_of(const Tensor& log_probs, const Tensor& targets,
                                       const Tensor& input_lengths, const Tensor& target_lengths) {
  const Tensor steps = cpu::packed(to(input_lengths, Device::cpu()), DType::int64);
  const Tensor counts = cpu::packed(to(target_lengths, Device::cpu()), DType::int64);
  const bool joined = targets.dim() == 1;
  std::vector<gpu::CtcSample> samples;
  Int start = 0;
  for (Int sample = 0; sample < log_probs.size(1); ++sample) {
    const Int length = steps.data<Int>()[sample];
    const Int count = counts.data<Int>()[sample];
    const Int room = joined ? targets.numel() - start : targets.size(1);
    require(length >= 0 && length <= log_probs.size(0),
            "ctc_loss: input_lengths[{}] is {}, but must be from 0 to {}", sample, length,
            log_probs.size(0));
    require(count >= 0 && count <= room,
            "ctc_loss: target_lengths[{}] is {}, but targets has {} labels for it", sample, count,
            room);
    samples.push_back({start, count, length});
    start += joined ? count : room;
  }
  require(start == targets.numel(),
          "ctc_loss: targets has {} labels, but target_lengths adds up to {}", targets.numel(),
          start);
  return samples;
}

/// Checks the labels.
std::vector<Lattice> lattices_of(const Labelling& given) {
  const Int classes = given.scores.size(2);
  std::vector<Lattice> lattices;
  for (const auto& [start, count, steps] : given.samples) {
    const Int* own = given.labels.data<Int>() + start;
    for (Int i = 0; i < count; ++i) {
      require(own[i] >= 0 && own[i] < classes,
              "ctc_loss: sample {} has the target {}, but there are {} classes", lattices.size(),
              own[i], classes);
    }
    lattices.emplace_back(own, count, given.blank, steps);
  }
  return lattices;
}

Tensor losses_on_cpu(const Labelling& given) {
  std::vector<Lattice> lattices = lattices_of(given);
  const Tensor& scores = given.scores;
  Tensor result = allocate({scores.size(1)}, scores.dtype());
  const Int classes = scores.size(2);
  cpu::switch_dtype<cpu::kFloats>("ctc_loss", scores.dtype(), [&]<class T>(T) {
    cpu::parallel_for(
        scores.size(1), cpu::grain_for(256 * scores.size(0)), [&](Int begin, Int end) {
          for (Int sample = begin; sample < end; ++sample) {
            Lattice lattice = std::move(lattices[sample]);
            lattice.read(scores.data<T>() + sample * classes, scores.size(1) * classes);
            result.data<T>()[sample] = static_cast<T>(lattice.loss());
          }
        });
  });
  return result;
}

void subtract_posteriors_on_cpu(const Tensor& result, const Labelling& given) {
  std::vector<Lattice> lattices = lattices_of(given);
  const Tensor& scores = given.scores;
  const Int classes = scores.size(2);
  const Int pitch = scores.size(1) * classes;
  cpu::switch_dtype<cpu::kFloats>("ctc_loss", scores.dtype(), [&]<class T>(T) {
    cpu::parallel_for(scores.size(1), cpu::grain_for(256 * scores.size(0)),
                      [&](Int begin, Int end) {
                        for (Int sample = begin; sample < end; ++sample) {
                          Lattice lattice = std::move(lattices[sample]);
                          lattice.read(scores.data<T>() + sample * classes, pitch);
                          T* rows = result.data<T>() + sample * classes;
                          lattice.visit_posteriors([&](Int step, Int label, double p) {
                            rows[step * pitch + label] -= static_cast<T>(p);
                          });
                        }
                      });
  });
}

Tensor labels_for(const Tensor& scores, const Tensor& targets) {
  return device::packed(to(targets, scores.device()), DType::int64);
}

Tensor losses_of(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                 const Tensor& target_lengths, Int blank) {
  const dispatch::Scoped here(working_device(), log_probs.device());
  const auto samples = samples_of(log_probs, targets, input_lengths, target_lengths);
  const Tensor scores = device::packed(log_probs, log_probs.dtype());
  return (scores.device().is_cpu() ? losses_on_cpu : cuda::ctc_losses)(
      {scores, labels_for(scores, targets), samples, blank});
}

/// As in PyTorch this is the gradient of the logits, which a `log_softmax` passes on unchanged.
Tensor gradient_of(const Tensor& grad, const Tensor& log_probs, const Tensor& targets,
                   const Tensor& input_lengths, const Tensor& target_lengths, Int blank) {
  const dispatch::Scoped here(working_device(), log_probs.device());
  const auto samples = samples_of(log_probs, targets, input_lengths, target_lengths);
  const Tensor scores = device::packed(log_probs, log_probs.dtype());
  const Tensor result = device::packed(exp(scores), scores.dtype());
  (scores.device().is_cpu() ? subtract_posteriors_on_cpu : cuda::subtract_ctc_posteriors)(
      result, {scores, labels_for(scores, targets), samples, blank});
  // A loss that `zero_infinity` replaced has no gradient, and nor have the steps past the end.
  const Tensor unused =
      (unsqueeze(arange(scores.size(0)), 1) >= to(input_lengths, scores.device())) | (grad == 0);
  return masked_fill_(mul_(result, unsqueeze(grad, 1)), unsqueeze(unused, 2), 0);
}

Tensor lengths_for(std::string_view title, const Tensor& lengths, Int samples) {
  require(is_integral(lengths.dtype()), "ctc_loss: {} must be integers, not {}", title,
          name_of(lengths.dtype()));
  require(lengths.numel() == samples, "ctc_loss: {} has {} numbers, but there are {} samples",
          title, lengths.numel(), samples);
  return reshape(to(lengths, DType::int64), {samples});
}

Tensor checked_ctc(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                   const Tensor& target_lengths, Int blank, const std::string& reduction,
                   bool zero_infinity) {
  const LossCall call("ctc_loss", reduction, {&log_probs});
  cpu::require_dtype("ctc_loss", log_probs.dtype(), cpu::kReals);
  if ((log_probs.dim() != 2 && log_probs.dim() != 3) || log_probs.numel() == 0) {
    throw Error(fmt::format(
        "ctc_loss: log_probs must be (steps, samples, classes) or (steps, classes) and not empty, "
        "but has shape {}",
        to_string(log_probs.shape())));
  }
  const Tensor batch = call.widened(log_probs.dim() == 3 ? log_probs : unsqueeze(log_probs, 1));
  const Int samples = batch.size(1);
  require(blank >= 0 && blank < batch.size(2), "ctc_loss: blank is {}, but there are {} classes",
          blank, batch.size(2));
  require(targets.dim() == 1 || (targets.dim() == 2 && targets.size(0) == samples),
          "ctc_loss: targets must be a vector, or have a row for each of {} samples, not shape {}",
          samples, to_string(targets.shape()));
  const Tensor counts = lengths_for("target_lengths", target_lengths, samples);
  Tensor losses = _ctc_loss(batch, to(targets, DType::int64),
                            lengths_for("input_lengths", input_lengths, samples), counts, blank);
  if (zero_infinity) {
    losses = masked_fill(losses, losses == -kNever, 0);
  }
  if (call.reduction() == Reduction::mean) {
    losses = losses / to(clamp_min(counts, 1), losses.device());
  }
  return call.reduced(log_probs.dim() == 3 ? losses : squeeze(losses, 0));
}

const Definitions kDefinitions([] {
  define(
      "_ctc_loss(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, "
      "int blank)",
      "`ctc_loss` of each sample.")
      .kernel(losses_of)
      .anywhere()
      .mixes_devices()
      .derivative("log_probs: log_probs, targets, input_lengths, target_lengths, blank",
                  _ctc_loss_backward);
  define(
      "_ctc_loss_backward(Tensor grad, Tensor log_probs, Tensor targets, Tensor input_lengths, "
      "Tensor target_lengths, int blank)",
      "The gradient of `_ctc_loss`.")
      .kernel(gradient_of)
      .anywhere()
      .mixes_devices();
  define(
      "nn.ctc_loss(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, "
      "int blank=0, str reduction='mean', bool zero_infinity=False)",
      "The negative log-likelihood of a labelling, over all of its alignments.")
      .composite(checked_ctc)
      .autocast(Precision::single);
});

}  // namespace
}  // namespace hr::ops
