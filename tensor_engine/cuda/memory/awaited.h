/// Things that are kept until a stream has passed a point.
#pragma once

#include <deque>
#include <list>
#include <utility>

#include "tensor_engine/cuda/streams.h"

namespace hr::cuda {

/// Its owner guards it.
template <class T>
class Awaited {
 public:
  bool empty() const { return queues_.empty(); }

  /// Keeps `item` until the work that `stream` has now is done. If it throws, it keeps nothing.
  void add(const Stream& stream, T item) {
    Event reached;
    reached.record(stream);
    auto queue = queues_.begin();
    while (queue != queues_.end() && queue->stream != stream) {
      ++queue;
    }
    if (queue == queues_.end()) {
      queue = queues_.insert(queue, Queue{stream, {}});
    }
    queue->items.emplace_back(std::move(reached), std::move(item));
  }

  /// Gives `done` each item whose point has been passed, or with `wait`, every item.
  template <class Done>
  void collect(bool wait, const Done& done) {
    for (auto queue = queues_.begin(); queue != queues_.end();) {
      auto& items = queue->items;
      if (wait) {
        items.back().first.synchronize();
      }
      // A stream passes its events in order, so only the first can be next.
      for (; !items.empty() && items.front().first.query(); items.pop_front()) {
        done(std::move(items.front().second));
      }
      queue = items.empty() ? queues_.erase(queue) : std::next(queue);
    }
  }

 private:
  struct Queue {
    Stream stream;
    std::deque<std::pair<Event, T>> items;
  };

  std::list<Queue> queues_;
};

}  // namespace hr::cuda
