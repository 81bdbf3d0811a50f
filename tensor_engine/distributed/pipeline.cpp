#include "tensor_engine/distributed/pipeline.h"

#include <atomic>
#include <deque>
#include <thread>
#include <unordered_map>
#include <unordered_set>

#include "base/cancellation.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/autograd/backward.h"
#include "tensor_engine/autograd/checkpoint.h"
#include "tensor_engine/autograd/current_pass.h"
#include "tensor_engine/autograd/function.h"
#include "tensor_engine/autograd/history.h"
#include "tensor_engine/autograd/hooks.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/thread_generator.h"
#include "tensor_engine/cuda/streams.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/distributed/future.h"

namespace hr::distributed {
namespace {

using Tensors = std::vector<Tensor>;

/// A tensor on its way from one cell to another, and its gradient on the way back.
struct Link {
  Parcel parcel;
  Tensor gradient;
};

/// An edge of a cell's graph that leads to a parameter, or to another leaf from outside.
struct Tap {
  std::shared_ptr<autograd::Node> node;
  std::size_t edge = 0;
  Tensor leaf;
};

struct Cell {
  std::vector<Link*> sources;
  Tensors inputs;
  std::vector<Link*> results;
  std::vector<Tap> taps;
};

struct Sum {
  Tensor tensor;
  bool is_own = false;

  void include(const Tensor& gradient) {
    if (!tensor.defined()) {
      tensor = gradient;
    } else if (is_own) {
      add_(tensor, gradient);
    } else {
      tensor = tensor.is_sparse() ? add(gradient, tensor) : add(tensor, gradient);
      is_own = !tensor.is_sparse();
    }
  }
};

using Sums = std::unordered_map<const TensorImpl*, Sum>;

std::vector<Tap> find_taps(const Cell& cell) {
  std::unordered_set<const autograd::Node*> seen;
  std::vector<std::shared_ptr<autograd::Node>> stack;
  const auto reach = [&](const std::shared_ptr<autograd::Node>& node) {
    if (node && seen.insert(node.get()).second) {
      stack.push_back(node);
    }
  };
  for (const Link* result : cell.results) {
    reach(autograd::grad_fn(result->parcel.tensor));
  }
  std::vector<Tap> taps;
  while (!stack.empty()) {
    const std::shared_ptr<autograd::Node> node = std::move(stack.back());
    stack.pop_back();
    for (std::size_t i = 0; i < node->edges().size(); ++i) {
      const std::shared_ptr<autograd::Node>& next = node->edges()[i].node;
      const Tensor leaf = next ? autograd::leaf_of(*next) : Tensor();
      const auto is_it = [&](const Tensor& input) { return input.is_same(leaf); };
      if (!leaf.defined()) {
        reach(next);
      } else if (std::ranges::none_of(cell.inputs, is_it)) {
        taps.push_back({node, i, leaf});
      }
    }
  }
  return taps;
}

/// Calls `work(micro_batch, stage)` for all cells, in waves from the first or from the last.
void sweep(const std::vector<Device>& devices, std::size_t micro_batches, bool backwards,
           const std::function<void(std::size_t, std::size_t)>& work) {
  const std::size_t stages = devices.size();
  dispatch::Modes modes = dispatch::modes();
  modes.observer = nullptr;
  std::vector<cuda::Stream> streams;
  for (const Device device : devices) {
    if (device.is_cuda()) {
      streams.push_back(cuda::current_stream(device.index));
    }
  }
  // A pass only needs somewhere to rewind.
  const Key key = backwards ? Key(0) : current_generator().next_key();
  const std::vector<Promise<Done>> cells(stages * micro_batches);
  const Promise<Done> outcome;
  const auto serve = [&](std::size_t place) {
    const std::size_t stage = backwards ? stages - 1 - place : place;
    const dispatch::Scoped as_the_caller(dispatch::modes(), modes);
    const CancellationScope until_failure([&] {
      if (outcome.future().done()) {
        throw Cancelled();
      }
    });
    for (const cuda::Stream& stream : streams) {
      cuda::set_stream(stream);
    }
    if (devices[stage].is_cuda()) {
      cuda::set_stream(cuda::current_stream(devices[stage].index));
    }
    for (std::size_t turn = 0; turn < micro_batches; ++turn) {
      const std::size_t cell = place * micro_batches + turn;
      if (place > 0) {
        cells[cell - micro_batches].future().wait();
      }
      check_cancelled();
      const Generator generator(key.fold(cell).bits());
      const dispatch::Scoped own_draws(thread_generator(), &generator);
      work(backwards ? micro_batches - 1 - turn : turn, stage);
      cells[cell].set_value({});
    }
  };
  std::vector<std::jthread> threads;
  try {
    for (std::size_t place = 0; place < stages; ++place) {
      threads.emplace_back([&, place] {
        try {
          serve(place);
          if (place + 1 == stages) {
            outcome.set_value({});
          }
        } catch (...) {
          outcome.set_error(std::current_exception());
        }
      });
    }
    outcome.future().wait();
  } catch (...) {
    outcome.set_error(std::current_exception());
    throw;
  }
}

class Grid {
 public:
  Grid(const std::vector<PipelineStage>& stages, const std::vector<Tensors>& micro_batches)
      : rows_(micro_batches.size()) {
    for (const PipelineStage& stage : stages) {
      devices_.push_back(stage.device);
    }
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      rows_[i].cells.resize(stages.size() + 1);
      for (const Tensor& tensor : micro_batches[i]) {
        rows_[i].add({tensor, 0});
      }
    }
  }

  void forward(const std::vector<PipelineStage>& stages, Recompute recompute) {
    sweep(devices_, rows_.size(), false, [&](std::size_t row, std::size_t stage) {
      const bool is_last = row + 1 == rows_.size();
      run_cell(stages[stage], row, stage,
               recompute == Recompute::always || (recompute == Recompute::except_last && !is_last));
    });
    std::unordered_set<const TensorImpl*> seen;
    for (const Row& row : rows_) {
      for (const Cell& cell : row.cells) {
        for (const Tap& tap : cell.taps) {
          if (seen.insert(tap.leaf.impl().get()).second) {
            leaves_.push_back(tap.leaf);
          }
        }
      }
    }
  }

  /// Of all micro-batches, the links into `stage`.
  std::vector<Link*> links_into(std::size_t stage) const {
    std::vector<Link*> links;
    for (const Row& row : rows_) {
      links.insert(links.end(), row.cells[stage].sources.begin(), row.cells[stage].sources.end());
    }
    return links;
  }

  std::size_t results_of(std::size_t row) const { return rows_[row].cells.back().sources.size(); }
  const Tensors& leaves() const { return leaves_; }

  /// The gradients of the links into the first stage, and then those of the leaves.
  Tensors backward(Tensors gradients) {
    if (is_grad_enabled()) {
      throw Error("a Pipe has only a first derivative, so create_graph cannot be used with it");
    }
    if (rows_.empty()) {
      throw Error("Trying to backward through a Pipe a second time. Use retain_graph=True.");
    }
    const bool retain = autograd::current_pass()->retains_graph;
    auto gradient = gradients.begin();
    for (Link* link : links_into(devices_.size())) {
      link->gradient = std::move(*gradient++);
    }
    std::vector<Sums> sums(devices_.size());
    sweep(devices_, rows_.size(), true, [&](std::size_t row, std::size_t stage) {
      differentiate(rows_[row].cells[stage], sums[stage], retain);
    });
    Tensors results;
    for (Link* link : links_into(0)) {
      results.push_back(std::exchange(link->gradient, {}));
    }
    for (const Tensor& leaf : leaves_) {
      Sum total;
      for (Sums& of_stage : sums) {
        if (const Tensor part = std::move(of_stage[leaf.impl().get()].tensor); part.defined()) {
          total.include(part);
        }
      }
      results.push_back(std::move(total.tensor));
    }
    if (!retain) {
      rows_.clear();
    }
    return results;
  }

 private:
  /// One micro-batch. One thread at a time works on it.
  struct Row {
    std::deque<Link> links;

    /// The last stands for the caller.
    std::vector<Cell> cells;

    Link* add(Parcel parcel) {
      Cell& target = cells.at(parcel.stage);
      return target.sources.emplace_back(&links.emplace_back(Link{std::move(parcel), {}}));
    }
  };

  void run_cell(const PipelineStage& stage, std::size_t row, std::size_t index, bool recompute) {
    Cell& cell = rows_[row].cells[index];
    for (const Link* source : cell.sources) {
      const Tensor& input = cell.inputs.emplace_back(detached(source->parcel.tensor));
      if (is_grad_enabled() && source->parcel.tensor.requires_grad()) {
        autograd::register_post_accumulate_grad_hook(input.requires_grad_(), [](const Tensor&) {
          throw Error(
              "a tensor from inside a Pipe was used outside it, where its gradient cannot "
              "reach the earlier stages. Return it from the last stage.");
        });
      }
    }
    // The graph keeps the segment, which must then not keep the results.
    std::vector<Parcel> parcels;
    const auto first = std::make_shared<std::vector<Parcel>*>(&parcels);
    const autograd::Segment segment = [stage, row, first](const Tensors& inputs) {
      // Copies, since a layer may work in place.
      Tensors copies;
      for (const Tensor& input : inputs) {
        copies.push_back(to(input, stage.device, {}, false, true));
      }
      std::vector<Parcel>* const kept = std::exchange(*first, nullptr);
      std::vector<Parcel> made = stage.run(row, copies, kept == nullptr);
      if (kept != nullptr) {
        *kept = std::move(made);
      }
      return Tensors();
    };
    recompute ? autograd::checkpoint(segment, cell.inputs) : segment(cell.inputs);
    for (Parcel& parcel : parcels) {
      if (parcel.stage <= index || parcel.stage > devices_.size()) {
        throw std::invalid_argument("a stage of a pipeline can send only to a later one");
      }
      if (parcel.tensor.requires_grad() && parcel.tensor.is_leaf()) {
        parcel.tensor = clone(parcel.tensor);
      }
      cell.results.push_back(rows_[row].add(std::move(parcel)));
    }
    cell.taps = find_taps(cell);
    if (!is_grad_enabled()) {
      cell.inputs.clear();
      for (Link* source : cell.sources) {
        source->parcel.tensor = {};
      }
    }
  }

  static void differentiate(const Cell& cell, Sums& sums, bool retain) {
    Tensors outputs;
    Tensors gradients;
    for (Link* result : cell.results) {
      Tensor gradient = std::exchange(result->gradient, {});
      if (gradient.defined() && result->parcel.tensor.requires_grad()) {
        outputs.push_back(result->parcel.tensor);
        gradients.push_back(std::move(gradient));
      }
    }
    if (outputs.empty()) {
      return;
    }
    Tensors wanted;
    std::ranges::copy_if(cell.inputs, std::back_inserter(wanted), &Tensor::requires_grad);
    struct Tapping : std::vector<autograd::HookHandle> {
      ~Tapping() { std::ranges::for_each(*this, &autograd::HookHandle::remove); }
    } tapping;
    for (const Tap& tap : cell.taps) {
      wanted.push_back(tap.leaf);
      const auto divert = [&sum = sums[tap.leaf.impl().get()], edge = tap.edge,
                           thread = std::this_thread::get_id()](Tensors& leaving, const Tensors&) {
        if (thread == std::this_thread::get_id() && leaving[edge].defined()) {
          sum.include(std::exchange(leaving[edge], {}));
        }
      };
      tapping.push_back(autograd::register_hook(*tap.node, divert, false));
    }
    Tensors found = autograd::grad(outputs, wanted, gradients, {retain, false, true});
    for (std::size_t i = 0, next = 0; i < cell.inputs.size(); ++i) {
      if (cell.inputs[i].requires_grad()) {
        cell.sources[i]->gradient = std::move(found[next++]);
      }
    }
  }

  std::vector<Device> devices_;
  std::vector<Row> rows_;
  Tensors leaves_;
};

}  // namespace

std::vector<Tensors> run_pipeline(const std::vector<PipelineStage>& stages,
                                  const std::vector<Tensors>& micro_batches, Recompute recompute) {
  if (stages.empty() || micro_batches.empty()) {
    throw std::invalid_argument("a pipeline needs a stage and a micro-batch");
  }
  const auto grid = std::make_shared<Grid>(stages, micro_batches);
  grid->forward(stages, recompute);

  Tensors inputs;
  for (const Tensors& micro_batch : micro_batches) {
    inputs.insert(inputs.end(), micro_batch.begin(), micro_batch.end());
  }
  inputs.insert(inputs.end(), grid->leaves().begin(), grid->leaves().end());
  const auto forward = [&](const std::shared_ptr<autograd::Context>& context) {
    Tensors outputs;
    Tensors constant;
    for (const Link* link : grid->links_into(stages.size())) {
      outputs.push_back(detached(link->parcel.tensor));
      if (!link->parcel.tensor.requires_grad()) {
        constant.push_back(outputs.back());
      }
    }
    context->set_materialize_grads(false);
    context->mark_non_differentiable(std::move(constant));
    return outputs;
  };
  const Tensors outputs = autograd::apply_function("Pipe", inputs, forward,
                                                   [grid](autograd::Context&, Tensors gradients) {
                                                     return grid->backward(std::move(gradients));
                                                   });

  std::vector<Tensors> results;
  auto next = outputs.begin();
  for (std::size_t row = 0; row < micro_batches.size(); ++row) {
    const auto count = static_cast<std::ptrdiff_t>(grid->results_of(row));
    results.emplace_back(next, next + count);
    next += count;
  }
  return results;
}

}  // namespace hr::distributed
