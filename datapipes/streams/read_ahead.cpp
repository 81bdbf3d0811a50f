#include "datapipes/streams/read_ahead.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "base/cancellation.h"

namespace hr {
namespace {

using namespace std::chrono_literals;

struct Block {
  std::pair<Buffer, std::uint8_t*> memory;
  std::size_t size = 0;
};

/// What the thread and its reader share.
struct Queue {
  explicit Queue(std::size_t bytes) : block_bytes(bytes), most(kReadAheadBytes / bytes) {}

  /// An empty block, once there is room for it.
  Block await_room() {
    std::unique_lock lock(mutex);
    if (full.size() >= most) {
      // Waking for every block would cost more than filling it.
      drained.wait(lock, [this] { return stopped || full.size() <= most / 2; });
    }
    if (stopped) {
      throw Cancelled();
    }
    if (spare.empty()) {
      return {Buffer::allocate(block_bytes)};
    }
    Block block = std::move(spare.back());
    spare.pop_back();
    return block;
  }

  void fill(Stream& stream) {
    while (true) {
      Block block = await_room();
      block.size = read_some(stream, {block.memory.second, block_bytes});
      if (block.size == 0) {
        return;
      }
      {
        const std::scoped_lock lock(mutex);
        full.push_back(std::move(block));
      }
      filled.notify_one();
    }
  }

  void run(const std::function<std::unique_ptr<Stream>()>& open) {
    const auto check = [this](bool progress, double seconds) {
      if (stopped) {
        throw Cancelled();
      }
      if (progress) {
        progressed = true;
      } else {
        excused += seconds;
      }
    };
    const CancellationScope scope([&] { check(true, 0); }, {},
                                  [&](double seconds) { check(false, seconds); });
    std::exception_ptr thrown;
    try {
      fill(*open());
    } catch (const std::exception&) {
      thrown = std::current_exception();
    }
    const std::scoped_lock lock(mutex);
    error = std::move(thrown);
    ended = true;
    filled.notify_one();
  }

  const std::size_t block_bytes;
  const std::size_t most;
  std::atomic<bool> stopped = false;
  // What the thread tells its cancellation scope, for a waiting reader to pass on to its own.
  std::atomic<bool> progressed = false;
  std::atomic<double> excused = 0;

  std::mutex mutex;
  std::condition_variable filled;
  std::condition_variable drained;
  std::deque<Block> full;
  std::vector<Block> spare;
  std::exception_ptr error;
  bool ended = false;

  /// Only the reader uses it.
  std::thread thread;
};

class ReadAhead final : public Blocks {
 public:
  ReadAhead(std::function<std::unique_ptr<Stream>()> open, std::size_t block_bytes)
      : queue_(std::make_shared<Queue>(block_bytes)) {
    queue_->thread = std::thread([queue = queue_, open = std::move(open)] {
      ::pthread_setname_np(::pthread_self(), "hr-read-ahead");
      queue->run(open);
    });
  }
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;

  ~ReadAhead() override {
    if (::getpid() != pid_) {
      // The queue is leaked: its lock may be held, and its thread cannot be joined here.
      new (&queue_) std::shared_ptr<Queue>();
      return;
    }
    std::unique_lock lock(queue_->mutex);
    queue_->stopped = true;
    queue_->drained.notify_one();
    // The thread may be stuck in the kernel, or want a lock that the caller holds, such as the GIL.
    const bool ended = queue_->filled.wait_for(lock, 100ms, [this] { return queue_->ended; });
    lock.unlock();
    ended ? queue_->thread.join() : queue_->thread.detach();
  }

  std::span<const std::uint8_t> next() override {
    if (::getpid() != pid_) {
      throw Forked();
    }
    Queue& queue = *queue_;
    std::unique_lock lock(queue.mutex);
    if (current_.size > 0) {
      queue.spare.push_back(std::exchange(current_, {}));
    }
    queue.excused = 0;
    while (!queue.filled.wait_for(lock, 20ms, [&] { return queue.ended || !queue.full.empty(); })) {
      lock.unlock();
      keep_waiting(queue.excused.exchange(0));
      if (queue.progressed.exchange(false)) {
        check_cancelled();
      }
      lock.lock();
    }
    if (queue.full.empty()) {
      if (queue.error) {
        std::rethrow_exception(queue.error);
      }
      return {};
    }
    current_ = std::move(queue.full.front());
    queue.full.pop_front();
    if (queue.full.size() == queue.most / 2) {
      queue.drained.notify_one();
    }
    return current_.memory.first.span().first(current_.size);
  }

 private:
  std::shared_ptr<Queue> queue_;
  Block current_;
  pid_t pid_ = ::getpid();
};

}  // namespace

std::unique_ptr<Blocks> read_ahead(std::function<std::unique_ptr<Stream>()> open,
                                   std::size_t block_bytes) {
  return std::make_unique<ReadAhead>(std::move(open), block_bytes);
}

}  // namespace hr
