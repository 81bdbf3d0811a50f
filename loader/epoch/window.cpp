#include "loader/epoch/window.h"

#include <algorithm>
#include <utility>

#include "value/object.h"

namespace hr {

void Window::resize(const Bounds& bounds) {
  const std::scoped_lock lock(mutex_);
  bounds_ = bounds;
  submitter_.notify_all();
}

bool Window::has_room() const {
  const std::scoped_lock lock(mutex_);
  return room();
}

bool Window::await_room() {
  std::unique_lock lock(mutex_);
  submitter_.wait(lock, [this] { return closed_ || ended_ || room(); });
  return room();
}

std::uint64_t Window::issue(Entry entry) {
  const std::scoped_lock lock(mutex_);
  under_way_.emplace_hint(under_way_.end(), issued_, Held{std::move(entry)});
  return issued_++;
}

void Window::end() {
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  consumer_.notify_all();
}

void Window::complete(std::uint64_t number, Outcome outcome) {
  const std::size_t bytes = footprint(outcome.result);
  std::unique_lock lock(mutex_);
  if (closed_ || !under_way_.contains(number)) {
    return;
  }
  Held& held = done_.insert(under_way_.extract(number)).position->second;
  held.entry.outcome = std::move(outcome);
  held.bytes = bytes;
  done_bytes_ += bytes;
  result_bytes_.store(std::max(bytes, result_bytes_ - result_bytes_ / 64),
                      std::memory_order_relaxed);
  const bool stretches = room();
  lock.unlock();
  consumer_.notify_all();
  if (stretches) {
    submitter_.notify_all();
  }
}

std::optional<Window::Entry> Window::take(Seconds patience, bool submitting) {
  std::unique_lock lock(mutex_);
  if (!ready()) {
    if (!std::exchange(starved_, true) && room()) {
      submitter_.notify_all();
    }
    consumer_.wait_for(lock, patience, [&] {
      return closed_ || ready() || (ended_ && taken_ == issued_) || (submitting && room());
    });
  }
  if (!ready()) {
    return std::nullopt;
  }
  Held held = std::move(done_.extract(done_.begin()).mapped());
  done_bytes_ -= held.bytes;
  ++taken_;
  starved_ = false;
  lock.unlock();
  submitter_.notify_all();
  return std::move(held.entry);
}

void Window::send_ahead(const std::function<std::shared_ptr<SentBatch>(Value)>& send) {
  std::shared_ptr<SentBatch> sent;
  std::unique_lock lock(mutex_);
  if (!ready()) {
    return;
  }
  const auto& [first, next] = *done_.begin();
  if (next.entry.sent != nullptr || !next.entry.outcome.error.is_none()) {
    return;
  }
  const std::uint64_t number = first;
  Value result = next.entry.outcome.result;
  lock.unlock();
  sent = send(std::move(result));
  lock.lock();
  if (const auto found = done_.find(number); found != done_.end()) {
    found->second.entry.sent.swap(sent);
  }
}

bool Window::all_done() const {
  const std::scoped_lock lock(mutex_);
  return ended_ && taken_ + done_.size() == issued_;
}

bool Window::drained() const {
  const std::scoped_lock lock(mutex_);
  return ended_ && taken_ == issued_;
}

void Window::close() {
  // Dropped outside the lock, since that may need Python's.
  std::map<std::uint64_t, Held> dropped;
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  dropped.swap(done_);
  consumer_.notify_all();
  submitter_.notify_all();
}

bool Window::room() const {
  const std::uint64_t outstanding = issued_ - taken_;
  const bool idle_workers = outstanding - done_.size() < bounds_.workers;
  const bool stretches = starved_ && !ready() && idle_workers &&
                         outstanding < kStretch * bounds_.size &&
                         done_bytes_ < bounds_.stretch_bytes;
  return !ended_ && !closed_ && (outstanding < bounds_.size || stretches);
}

bool Window::ready() const {
  return !done_.empty() && (!in_order_ || done_.begin()->first == taken_);
}

}  // namespace hr
