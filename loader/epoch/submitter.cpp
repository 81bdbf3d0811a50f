#include "loader/epoch/submitter.h"

#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "value/error_value.h"

namespace hr {

Submitter::Submitter(Schedule schedule, std::weak_ptr<Pool> pool, std::shared_ptr<Window> window,
                     std::uint64_t group)
    : schedule_(std::move(schedule)),
      pool_(std::move(pool)),
      window_(std::move(window)),
      group_(group) {}

void Submitter::top_up() {
  while (window_->has_room()) {
    submit_next();
  }
}

void Submitter::run() {
  const auto check = [this] {
    beats_.fetch_add(1, std::memory_order_relaxed);
    if (window_->closed()) {
      throw Cancelled();
    }
  };
  const auto on_reading = [this](std::string_view source) {
    const std::scoped_lock lock(mutex_);
    source_ = source;
  };
  // Waiting to retry counts as getting on; waiting for a silent server does not.
  const auto on_waiting = [&](double excused) {
    if (excused > 0 || window_->closed()) {
      check();
    }
  };
  const CancellationScope scope(check, on_reading, on_waiting);
  try {
    while (window_->await_room()) {
      reading_ = true;
      submit_next();
      reading_ = false;
    }
  } catch (const std::exception&) {
    fail(std::current_exception());
  }
  reading_ = false;
}

std::string Submitter::source() const {
  const std::scoped_lock lock(mutex_);
  return source_;
}

void Submitter::submit_next() {
  const EpochTimer::Turn turn(window_->timer());
  std::optional<Schedule::Item> item;
  try {
    item = schedule_.next();
  } catch (const std::exception&) {
    if (is_interruption(std::current_exception())) {
      throw;
    }
    fail(std::current_exception());
    return;
  }
  item ? submit(std::move(*item)) : window_->end();
}

void Submitter::fail(const std::exception_ptr& error) {
  window_->complete(window_->issue({}), {{}, capture_error(error)});
  window_->end();
}

void Submitter::submit(Schedule::Item item) {
  const std::shared_ptr<Pool> pool = pool_.lock();
  const int worker = item.task.worker;
  const int expected_by = item.task.expected_by;
  const std::uint64_t number =
      window_->issue({{}, worker, item.first, std::move(item.mark), item.tally});
  const auto done = [window = window_, number](Outcome outcome) {
    window->timer().take_times(outcome.result);
    window->complete(number, std::move(outcome));
  };
  try {
    if (pool != nullptr) {
      const EpochTimer::Aside aside(window_->timer(), EpochTimer::Aside::When::without_workers);
      pool->submit({std::move(item.task).pack(), worker, group_, done, expected_by});
    }
  } catch (const std::exception&) {
    if (is_interruption(std::current_exception())) {
      throw;
    }
    // A key that cannot be sent fails its own batch only.
    done({{}, capture_error(std::current_exception())});
  }
}

}  // namespace hr
