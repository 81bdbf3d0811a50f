#include "loader/plan/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <utility>

#include "base/cpu_count.h"
#include "datapipes/sharding/shard.h"
#include "datapipes/stages/batch.h"
#include "datapipes/stages/map.h"

namespace hr {
namespace {

void require(bool condition, const char* message) {
  if (!condition) {
    throw std::invalid_argument(message);
  }
}

/// The stages that run in the workers. See Note [Order and work].
void find_work(const Stage& stage, std::set<const Stage*>& work) {
  const auto* iter = dynamic_cast<const IterPipe*>(&stage);
  if (iter != nullptr && iter->reads_input()) {
    return;
  }
  if (iter == nullptr || iter->regroups() || transform_in(stage) != nullptr) {
    work.insert(&stage);
  }
  for (const StagePtr& input : stage.inputs()) {
    find_work(*input, work);
  }
}

std::set<const Stage*> work_in(const StagePtr& pipe) {
  std::set<const Stage*> work;
  if (pipe != nullptr) {
    find_work(*pipe, work);
  }
  return work;
}

/// Takes over a closing `batch` or `bucket`, and its `collate`, so that its samples fail one by one
/// and are written straight into shared memory.
void take_over_batching(const Batching& batching, WorkPlan& work, Counting& counting) {
  work.pipe = batching.samples ? batching.samples : batching.lists;
  counting = {batching.size, batching.drop_last};
  work.form = batching.collate ? WorkPlan::Form::collated : WorkPlan::Form::list;
  work.collate = batching.collate.value_or(Collate());
}

}  // namespace

void check_options(const LoaderOptions& options) {
  require(options.batch_size.value_or(1) >= 1, "batch_size must be at least 1");
  require(options.num_workers >= 0, "num_workers must not be negative; 0 means no workers");
  require(options.timeout >= 0, "timeout must not be negative; 0 means none");
  require(options.join_timeout >= 0, "join_timeout must not be negative");
  require(options.prefetch_factor >= 1, "prefetch_factor must be at least 1");
  require(options.max_worker_restarts >= 0, "max_worker_restarts must not be negative");
  require(options.max_error_share >= 0 && options.max_error_share <= 1,
          "max_error_share must be between 0 and 1");
  require(!options.persistent_workers || options.num_workers > 0,
          "persistent_workers needs num_workers > 0");
  require(options.timeout == 0 || options.num_workers > 0,
          "timeout needs num_workers > 0: only a worker process can be killed");
  require(options.timeout == 0 || options.worker_type != WorkerType::thread,
          "timeout needs worker processes: a thread cannot be killed");
  require(!options.sampler || !options.shuffle, "sampler and shuffle exclude each other");
  require(!options.batch_sampler || (options.batch_size == 1 && !options.shuffle &&
                                     !options.sampler && !options.drop_last),
          "batch_sampler excludes batch_size, shuffle, sampler and drop_last");
  require(options.batch_size || !options.drop_last, "drop_last needs a batch_size");
}

Plan make_plan(StagePtr pipe, LoaderOptions options, Host host) {
  if (options.num_workers == kAutoWorkers) {
    host.tuned = true;
    options.num_workers = usable_cpu_count(host.cgroup);
  }
  check_options(options);
  const bool sampled = options.sampler || options.batch_sampler || host.samples;
  const bool reordered = sampled || options.shuffle;
  require(!reordered || (pipe != nullptr && as_map(*pipe) != nullptr),
          "shuffle and samplers need random access; shuffle a stream with pipe.shuffle(n)");
  const std::optional<Batching> batching = pipe == nullptr ? std::nullopt : batching_of(*pipe);
  require(!batching || !options.batch_size,
          "the pipe already ends in batch(), bucket() or collate(); pass batch_size=None to the "
          "loader");

  WorkPlan work{.pipe = std::move(pipe),
                .guest = std::move(host.guest),
                .collate = options.collate,
                .finish = std::move(host.finish),
                .on_error = options.on_each_error,
                .replace_from_dataset = !sampled || host.samples_everything};
  work.even = work.pipe != nullptr && is_evenly_sharded(*work.pipe);
  work.keeps_state = work.pipe == nullptr || host.keeps_state;
  work.keeps_levels = options.device.is_cuda();
  work.timed = host.timed;
  if (host.tuned && work.keeps_state) {
    // The batches or the state would depend on the number.
    options.num_workers = 1;
  }
  if (!work.finish && options.collate_fn) {
    require(options.batch_size.has_value(), "collate_fn needs a batch_size");
    work.finish = [collate = options.collate_fn](Value list) {
      return collate(std::move(list.items()));
    };
  }
  if (!work.on_error && options.on_error != OnError::raise) {
    work.on_error = [action = options.on_error](const std::exception_ptr&) { return action; };
  }
  const bool foreign = host.foreign || std::ranges::any_of(work_in(work.pipe), &Stage::foreign);
  if (!foreign) {
    work.guest = nullptr;
  }
  if (options.worker_init_fn && options.num_workers > 0) {
    work.guest = [start = options.worker_init_fn](const WorkerIdentity& identity) {
      start(identity.index);
      return std::unique_ptr<Guest>();
    };
  }
  work.form = !options.batch_size ? WorkPlan::Form::single
              : work.finish       ? WorkPlan::Form::list
                                  : WorkPlan::Form::collated;
  Counting counting{static_cast<std::uint64_t>(options.batch_size.value_or(1)), options.drop_last};
  if (batching && (batching->samples || batching->lists) && !reordered && !work.finish) {
    take_over_batching(*batching, work, counting);
  }

  const bool processes = options.worker_type == WorkerType::automatic
                             ? foreign || options.timeout > 0
                             : options.worker_type == WorkerType::process;
  if (!options.warn) {
    options.warn = [](const std::string& text) { fmt::print(stderr, "headrace: {}\n", text); };
  }
  const bool has_workers = options.num_workers > 0;
  return {std::move(options),
          std::make_shared<const WorkPlan>(std::move(work)),
          counting,
          processes && has_workers,
          foreign,
          std::move(host.launcher),
          std::move(host.make_pool),
          std::move(host.agreement),
          host.tuned,
          std::move(host.cgroup)};
}

std::string unsharded_warning(const Stage& pipe, std::uint64_t ranks) {
  if (ranks <= 1 || is_sharded(pipe)) {
    return {};
  }
  return fmt::format(
      "this is a job of {} ranks, and the pipe has no shard(), so each rank reads all of it. Add "
      "shard(), or shard(0, 1) if that is meant.",
      ranks);
}

BatchSampler Plan::batch_sampler() const {
  if (options.batch_sampler) {
    return *options.batch_sampler;
  }
  const std::uint64_t size = as_map(*work->pipe)->size();
  const Sampler plain = options.shuffle ? Sampler(RandomSampler(size)) : SequentialSampler(size);
  return {options.sampler.value_or(plain), counting.batch_size, counting.drop_last};
}

std::optional<std::uint64_t> Plan::batch_count() const {
  if (work->pipe != nullptr && as_map(*work->pipe) != nullptr) {
    return batch_sampler().size();
  }
  const auto samples = work->pipe == nullptr ? std::nullopt : length_of(*work->pipe);
  if (!samples || counting.batch_size == 0) {
    return samples;
  }
  return hr::batch_count(*samples, counting.batch_size, counting.drop_last);
}

std::string Plan::explain() const {
  const std::set<const Stage*> in_workers = work_in(work->pipe);
  std::string order;
  std::string steps;
  if (work->pipe == nullptr) {
    order = "  each worker in turn\n";
    steps = "  read the worker's own replica of the dataset\n";
  } else {
    for (const Stage* stage : stages_of(*work->pipe)) {
      (in_workers.contains(stage) ? steps : order) +=
          "  " + stage->describe() + (stage->foreign() ? "  [Python]\n" : "\n");
    }
    if (as_map(*work->pipe) != nullptr) {
      order += "  indices from the sampler\n";
    }
  }
  if (work->form != WorkPlan::Form::single) {
    order += "  count out batches\n";
  }
  steps += work->form == WorkPlan::Form::collated ? "  collate\n"
           : work->finish                         ? "  collate_fn\n"
                                                  : "";
  const int count = options.num_workers;
  const std::string workers = make_pool ? fmt::format("in {} remote workers", count)
                              : count == 0
                                  ? "in the caller's thread"
                                  : fmt::format("in {}{} {}", tuned ? "up to " : "", count,
                                                processes ? (count == 1 ? "process" : "processes")
                                                          : (count == 1 ? "thread" : "threads"));
  const std::string delivery =
      options.device.is_cpu()
          ? ""
          : fmt::format("delivery, in the caller's thread:\n  send to {}, one batch ahead\n",
                        to_string(options.device));
  return "order, once:\n" + order + "work, " + workers + ":\n" + steps + delivery;
}

}  // namespace hr
