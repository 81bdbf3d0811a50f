#include "tensor_engine/cuda/folds/classes.h"

#include "tensor_engine/cuda/folds/grids.h"
#include "tensor_engine/cuda/kernels/classes.h"
#include "tensor_engine/cuda/memory/transfer.h"

namespace hr::cuda {
namespace {

using Int = std::int64_t;

constexpr const char* kClassesHeader = "tensor_engine/cuda/kernels/classes.h";
constexpr const char* kCtcHeader = "tensor_engine/cuda/kernels/ctc.h";

/// Launches a kernel with a gpu::Total, and again if that is `needed` and not yet known.
template <class Argument>
void launch_with_total(Kernels& kernels, std::string_view name, DType dtype, Argument p,
                       bool needed) {
  const Int threads = power_for(p.count, gpu::kWarpSize, gpu::kFoldThreads);
  const Int blocks = std::clamp<Int>(p.count / (4 * threads), 1, kBusyBlocks);
  const Tensor parts = blocks > 1 ? allocate_states(blocks) : Tensor();
  const Grid grid{extent(blocks), extent(threads)};
  p.total = {static_cast<double*>(address_of(parts)), false};
  launch_typed(kernels, name, dtype, grid, p);
  if (blocks > 1 && needed) {
    p.total.from_parts = true;
    launch_typed(kernels, name, dtype, grid, p);
  }
}

/// Finds the paths from the start, which give the losses in `out`, or else from both ends, and then
/// takes the posteriors from `out`.
void align(const Tensor& out, const Labelling& given, bool both_ends) {
  static Kernels path_kernels(kCtcHeader);
  static Kernels posterior_kernels(kCtcHeader);
  const Tensor& scores = given.scores;
  const Int batch = scores.size(1);
  const Int states = 2 * std::ranges::max(given.samples, {}, &gpu::CtcSample::count).count + 1;
  const Int directions = both_ends ? 2 : 1;
  const Tensor paths = allocate({directions, batch, scores.size(0), states}, DType::float64);
  const Tensor totals = allocate({batch}, DType::float64);
  const Tensor samples = allocate({batch, sizeof(gpu::CtcSample)}, DType::uint8);
  upload(samples.raw_data(), samples.device().index, given.samples.data(), samples.nbytes());
  const gpu::CtcArguments p{
      .scores = scores.raw_data(),
      .labels = given.labels.data<Int>(),
      .samples = reinterpret_cast<const gpu::CtcSample*>(samples.raw_data()),
      .paths = paths.data<double>(),
      .totals = totals.data<double>(),
      .out = out.raw_data(),
      .steps = scores.size(0),
      .batch = batch,
      .classes = scores.size(2),
      .states = states,
      .blank = given.blank,
      .alarm = alarm("ctc_loss", "a target is {0}, but there are {1} classes", Fault::bad_value)};
  const Grid grid{extent(blocks_for(batch, 1), directions),
                  extent(power_for(states, gpu::kWarpSize, gpu::kMostCtcThreads))};
  launch_typed(path_kernels, "ctc_paths", scores.dtype(), grid, p);
  if (both_ends) {
    launch_typed(posterior_kernels, "ctc_posteriors", scores.dtype(), grid_for(p.steps * batch), p);
  }
}

}  // namespace

std::tuple<Tensor, Tensor> read_targets(std::string_view who, const Tensor& targets,
                                        const Tensor& weights, Int class_count, Int ignored,
                                        bool averaged, DType dtype) {
  static Kernels kernels(kClassesHeader);
  const Tensor classes = allocate(targets.shape(), DType::int64);
  const Tensor shares = allocate(targets.shape(), dtype);
  const gpu::TargetArguments p{
      .targets = targets.data<Int>(),
      .weights = address_of(weights),
      .classes = classes.data<Int>(),
      .shares = shares.raw_data(),
      .count = targets.numel(),
      .class_count = class_count,
      .ignored = ignored,
      .averaged = averaged,
      .total = {},
      .alarm = alarm(who, "Target {0} is out of bounds: there are {1} classes")};
  launch_with_total(kernels, "read_targets", dtype, p, averaged);
  return {classes, shares};
}

Tensor class_loss(const Tensor& scores, const Tensor& classes, const Tensor& shares,
                  const Tensor& terms, bool each, bool averaged) {
  static Kernels kernels(kClassesHeader);
  Tensor result = allocate(each ? classes.shape() : Dims(), scores.dtype());
  const cpu::Lines lines(scores.shape(), scores.dim() == 1 ? 0 : 1);
  const gpu::ClassLossArguments p{.scores = scores.raw_data(),
                                  .classes = classes.data<Int>(),
                                  .shares = shares.raw_data(),
                                  .terms = address_of(terms),
                                  .out = result.raw_data(),
                                  .count = classes.numel(),
                                  .class_count = lines.length,
                                  .inner = lines.inner,
                                  .each = each,
                                  .averaged = averaged,
                                  .total = {}};
  launch_with_total(kernels, "class_loss", scores.dtype(), p, !each);
  return result;
}

Tensor ctc_losses(const Labelling& labelling) {
  Tensor losses = allocate({labelling.scores.size(1)}, labelling.scores.dtype());
  align(losses, labelling, false);
  return losses;
}

void subtract_ctc_posteriors(const Tensor& probabilities, const Labelling& labelling) {
  align(probabilities, labelling, true);
}

}  // namespace hr::cuda
