#include "loader/epoch/epoch.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <thread>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "loader/epoch/worker_errors.h"
#include "value/error_value.h"

namespace hr {
namespace {

/// How often a waiting consumer looks for signals and failures.
constexpr Seconds kSlice{0.02};

/// Until this many samples are seen, their share of errors is taken as if there were this many.
constexpr std::uint64_t kFairSample = 100;

/// A steady window cannot be tuned, so it must not be as large as the largest machine.
constexpr int kMostSteadyWorkers = 16;

Window::Bounds bounds_for(int workers, int prefetch_factor, bool steady) {
  const auto count = static_cast<std::uint64_t>(workers);
  return {std::max<std::uint64_t>(count * static_cast<std::uint64_t>(prefetch_factor), 1),
          steady ? 0 : count};
}

/// Until then the epoch is not over, or a worker's failure to start could pass unseen.
bool all_started(const Pool& pool) {
  return std::ranges::all_of(pool.standings(), &Standing::started);
}

BatchResult unpacked(Outcome outcome) {
  return outcome.error.is_none() ? BatchResult::unpack(std::move(outcome.result))
                                 : BatchResult{.error = std::move(outcome.error)};
}

std::uint64_t seen_in(const BatchResult& result) {
  return result.samples + result.bad.size() - result.replaced;
}

}  // namespace

Epoch::Epoch(Parts parts)
    : plan_(std::move(parts.plan)),
      pool_(std::move(parts.pool)),
      counts_(std::move(parts.counts)),
      auto_workers_(std::move(parts.auto_workers)),
      placer_(std::move(parts.placer)),
      group_(parts.group),
      steady_(parts.steady),
      workers_(auto_workers_ && steady_ ? std::min(plan_->options.num_workers, kMostSteadyWorkers)
                                        : plan_->options.num_workers),
      bookmark_(std::make_shared<Bookmark>(parts.from)),
      window_(
          std::make_shared<Window>(bounds_for(workers_, plan_->options.prefetch_factor, steady_),
                                   plan_->options.in_order, std::move(parts.timer))),
      submitter_(std::make_shared<Submitter>(
          Schedule(std::move(parts.order), *plan_, parts.from, pool_), pool_, window_, group_)),
      stand_ins_(plan_, parts.key),
      seen_(parts.from.seen),
      bad_(parts.from.bad) {
  if (auto_workers_) {
    follow(auto_workers_->choice(workers_));
  }
  if (plan_->options.num_workers > 0 && submitter_->order().reads()) {
    order_thread_.emplace("headrace-order", [submitter = submitter_] { submitter->run(); });
  } else if (plan_->options.num_workers > 0) {
    submitter_->top_up();
  }
}

std::optional<Value> Epoch::next(std::optional<void*> stream) {
  const std::scoped_lock lock(consuming_);
  if (std::exchange(advancing_, true)) {
    throw Error("this iterator is already making a batch, and cannot be advanced from inside that");
  }
  try {
    std::optional<Value> batch = advance(stream);
    advancing_ = false;
    return batch;
  } catch (const std::exception&) {
    advancing_ = false;
    throw;
  }
}

std::optional<Value> Epoch::advance(std::optional<void*> stream) {
  if (fatal_) {
    std::rethrow_exception(fatal_);
  }
  bookmark_->enter(Bookmark::Phase::running);
  if (failed_) {
    bookmark_->add(*std::exchange(failed_, std::nullopt));
  }
  while (!finished_) {
    std::optional<Window::Entry> entry;
    BatchResult result;
    try {
      entry = await_entry();
      if (entry) {
        result = result_of(*entry);
      }
      if (auto_workers_ && entry) {
        follow(auto_workers_->review(*pool_, workers_, window_->result_bytes()));
      }
      if (plan_->options.num_workers > 0 && !order_thread_) {
        submitter_->top_up();
      }
      seen_ += seen_in(result);
      bad_ += result.bad.size();
      last_bad_ = result.bad.empty() ? std::move(last_bad_) : result.bad.back();
      counts_->add_restarts(pool_->take_restarts());
      check_error_share(!entry);
      if (placer_ && entry && result.batch) {
        result.batch = placed(std::move(*result.batch), *entry, stream);
      }
    } catch (const std::exception&) {
      give_up(std::current_exception());
    }
    // The workers leave while the last batches are being used, unless one may need a stand-in.
    const bool may_stand_in = plan_->work->even && plan_->work->on_error;
    if (!plan_->options.persistent_workers && !may_stand_in && window_->all_done() &&
        all_started(*pool_)) {
      pool_->dismiss();
    }
    counts_->record(result, plan_->options.warn);
    if (entry) {
      deliver(*entry, result);
    } else if (!order_failed_) {
      counts_->add_tally(submitter_->order().take_tally());
      bookmark_->enter(Bookmark::Phase::finished);
    }
    if (!result.error.is_none()) {
      throw_captured(result.error);
    }
    if (result.batch) {
      return std::move(result.batch);
    }
    finished_ = !entry;
  }
  close();
  return std::nullopt;
}

Value Epoch::placed(Value batch, Window::Entry& entry, std::optional<void*> stream) {
  batch = placer_->deliver(std::move(batch), std::move(entry.sent), stream);
  if (placer_->sends()) {
    window_->send_ahead([this](Value result) {
      std::optional<Value> next = BatchResult::unpack(std::move(result)).batch;
      return next ? placer_->send(std::move(*next)) : nullptr;
    });
  }
  return batch;
}

BatchResult Epoch::result_of(Window::Entry& entry) {
  BatchResult result = unpacked(std::move(entry.outcome));
  if (entry.worker != kAnyWorker) {
    submitter_->order().taken(entry.worker, result);
  }
  if (plan_->work->even && !result.batch && !result.bad.empty() && !result.dropped) {
    stand_ins_.fill(result, entry.mark.value().batches - 1,
                    [this](BatchTask task) { return perform(std::move(task)); });
  }
  return result;
}

BatchResult Epoch::perform(BatchTask task) {
  auto promise = std::make_shared<std::promise<Outcome>>();
  std::future<Outcome> future = promise->get_future();
  pool_->submit({std::move(task).pack(), kAnyWorker, group_,
                 [promise](Outcome outcome) { promise->set_value(std::move(outcome)); }});
  while (future.wait_for(kSlice) != std::future_status::ready) {
    check_open();
    if (const std::optional<Failure> failure = pool_->failure()) {
      throw_failure(*failure, *plan_->work, plan_->options);
    }
  }
  Outcome outcome = future.get();
  timer().take_times(outcome.result);
  BatchResult result = unpacked(std::move(outcome));
  if (!result.error.is_none()) {
    throw_captured(result.error);
  }
  return result;
}

void Epoch::deliver(Window::Entry& entry, BatchResult& result) {
  if (!entry.mark) {
    order_failed_ = true;
    return;
  }
  if (entry.tally.repeated + entry.tally.dropped > 0) {
    counts_->add_tally(entry.tally);
  }
  Bookmark::Delivery delivery{entry.first,       std::move(*entry.mark),    seen_in(result),
                              result.bad.size(), std::move(result.dataset), entry.worker};
  if (result.error.is_none()) {
    bookmark_->add(std::move(delivery));
  } else {
    failed_ = std::move(delivery);
  }
}

void Epoch::close() {
  const std::scoped_lock lock(closing_);
  window_->close();
  pool_->cancel(group_);
  if (!plan_->options.persistent_workers) {
    pool_->close();
  }
  if (order_thread_) {
    // One that is stuck in a read cannot be woken. It holds no worker, and ends when it can.
    order_thread_->join_by(deadline_in(Seconds(0.25)));
  }
  counts_->add_restarts(pool_->take_restarts());
  if (placer_) {
    placer_->finish();
  }
}

std::optional<Window::Entry> Epoch::await_entry() {
  const LoaderOptions& options = plan_->options;
  Seconds waited{};
  order_silence_ = {};
  while (true) {
    check_open();
    if (!order_thread_) {
      submitter_->top_up();
    }
    // Asked first, since a pool that has failed lists no workers.
    const bool drained = window_->drained();
    const bool over = drained && all_started(*pool_);
    if (const std::optional<Failure> failure = pool_->failure()) {
      throw_failure(*failure, *plan_->work, options);
    }
    if (over) {
      return std::nullopt;
    }
    const auto before = std::chrono::steady_clock::now();
    if (drained) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    } else if (std::optional<Window::Entry> entry = window_->take(kSlice, !order_thread_)) {
      return entry;
    }
    // A longer gap means that this process was stopped.
    const auto elapsed = std::min<Seconds>(std::chrono::steady_clock::now() - before, 5 * kSlice);
    waited += elapsed;
    timer().stalled(elapsed);
    watch_order(elapsed);
    if (options.timeout == 0 && waited.count() > options.stall_warning &&
        !std::exchange(warned_of_stall_, true)) {
      const bool reading = order_thread_ && submitter_->progress().reading;
      options.warn(fmt::format(
          "no batch has come for {:g} s, and there is no timeout.{}{}", options.stall_warning,
          describe_standings(pool_->standings(), *plan_->work),
          reading ? "\n  the order side is reading " + quote(submitter_->source()) : ""));
    }
  }
}

void Epoch::follow(const AutoWorkers::Choice& choice) {
  if (std::exchange(followed_, choice) == choice) {
    return;
  }
  const int workers = choice.setting.workers;
  const int prefetch = steady_ ? plan_->options.prefetch_factor : choice.setting.prefetch_factor;
  pool_->resize(workers);
  if (!steady_) {
    Window::Bounds bounds = bounds_for(workers, prefetch, false);
    bounds.stretch_bytes = std::min<std::uint64_t>(bounds.stretch_bytes, choice.stretch_memory);
    window_->resize(bounds);
  }
  timer().set_workers(workers, prefetch);
}

void Epoch::check_open() const {
  check_cancelled();
  if (window_->closed()) {
    throw Error(
        "this iterator was closed before its end: by close(), by load_state_dict(), or by a newer "
        "iterator taking over the persistent workers");
  }
}

void Epoch::watch_order(Seconds elapsed) {
  const Submitter::Progress progress = submitter_->progress();
  const bool silent = std::exchange(order_beats_, progress.beats) == progress.beats;
  order_silence_ = silent && progress.reading ? order_silence_ + elapsed : Seconds();
  const double timeout = plan_->options.timeout;
  if (timeout > 0 && order_silence_.count() > timeout) {
    const std::string source = submitter_->source();
    throw WorkerTimeout(fmt::format("reading ahead passed the timeout of {:g} s{}", timeout,
                                    source.empty() ? "" : " at " + quote(source)));
  }
}

void Epoch::check_error_share(bool at_end) {
  const double share = plan_->options.max_error_share;
  const std::uint64_t base = at_end ? seen_ : std::max(seen_, kFairSample);
  if (static_cast<double>(bad_) > share * static_cast<double>(base)) {
    throw DataError(fmt::format(
        "{} of {} samples could not be loaded, which is more than max_error_share={:g}. "
        "The last was {}: {}",
        with_commas(bad_), with_commas(seen_), share, last_bad_.sample, last_bad_.error));
  }
}

void Epoch::give_up(const std::exception_ptr& error) {
  // Raising a stored KeyboardInterrupt again would look like another Ctrl-C.
  fatal_ = is_interruption(error)
               ? std::make_exception_ptr(Error("this iterator was interrupted; start a new one"))
               : error;
  // Workers that a newer iterator has taken over are no longer this one's to stop.
  if (!window_->closed()) {
    window_->close();
    pool_->close();
  }
  close();
  std::rethrow_exception(error);
}

}  // namespace hr
