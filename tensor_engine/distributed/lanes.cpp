#include "tensor_engine/distributed/lanes.h"

#include <system_error>
#include <utility>

#include "tensor_engine/distributed/line.h"

namespace hr::distributed {

void Lanes::post(std::size_t lane, Task task) {
  std::unique_lock lock(mutex_);
  lanes_.at(lane).waiting.push_back(std::move(task));
  staff(lanes_.at(lane), lock);
}

void Lanes::stop() {
  const std::lock_guard lock(mutex_);
  is_stopped_ = true;
  called_.notify_all();
}

void Lanes::staff(Lane& lane, std::unique_lock<std::mutex>& lock) {
  if (!lane.is_ready()) {
    return lock.unlock();
  }
  lane.is_held = true;
  due_.emplace_back(&lane, std::move(lane.waiting.front()));
  lane.waiting.pop_front();
  const bool has_thread = due_.size() <= idle_;
  lock.unlock();
  if (has_thread) {
    return called_.notify_one();
  }
  try {
    start_thread([self = shared_from_this()] { self->work(); });
  } catch (const std::system_error&) {
    // With no thread to be had, the task waits for one that is busy now.
  }
}

void Lanes::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    called_.wait(lock, [this] { return !due_.empty() || is_stopped_; });
    --idle_;
    if (due_.empty()) {
      return;
    }
    Lane* held = due_.front().first;
    Task task = std::move(due_.front().second);
    due_.pop_front();
    lock.unlock();
    const std::function<void()> release = [&] {
      if (Lane* lane = std::exchange(held, nullptr)) {
        std::unique_lock inner(mutex_);
        lane->is_held = false;
        staff(*lane, inner);
      }
    };
    task(release);
    release();
    // What it holds may need Python's lock to go.
    task = nullptr;
    lock.lock();
  }
}

}  // namespace hr::distributed
