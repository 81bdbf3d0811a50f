#include "workers/relay_pool.h"

#include <algorithm>
#include <mutex>
#include <thread>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "value/error_value.h"
#include "value/wire.h"

namespace hr {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = Relay::Reply::Kind;

/// A machine may be lost twice under one task, but a task that ends three workers is to blame.
constexpr int kMostTries = 3;
/// A scheduler has to find a machine and start an interpreter, however short the tasks are.
constexpr Seconds kLeastStart{60};

/// Shared by the pool and its threads.
struct Fleet {
  std::function<std::unique_ptr<Relay>(int)> connect;
  RelayOptions options;
  std::mutex mutex;
  std::optional<Failure> failure;
  int restarts = 0;
  int unreported = 0;
};

/// Stands for a far worker on a thread of this process.
class Proxy final : public Worker {
 public:
  Proxy(std::shared_ptr<Fleet> fleet, int index) : fleet_(std::move(fleet)), index_(index) {
    start();
  }

  Value run(Value task, const TaskContext& context) override {
    const std::string bytes = to_wire(task);
    context.at(kAllItems);
    for (int tries = 1;; ++tries) {
      start();
      relay_->send(bytes);
      const Relay::Reply reply = await(fleet_->options.timeout);
      if (reply.kind == Kind::answered) {
        Value outcome = from_wire(reply.bytes.view());
        if (!outcome[1].is_none()) {
          throw_captured(outcome[1]);
        }
        return std::move(outcome[0]);
      }
      lose(reply, {.worker = index_, .started = true, .task = task, .item = kAllItems}, tries);
    }
  }

 private:
  void start() {
    const Seconds timeout = fleet_->options.timeout;
    for (int tries = 1; relay_ == nullptr; ++tries) {
      relay_ = fleet_->connect(index_);
      try {
        const Relay::Reply reply =
            await(timeout.count() > 0 ? std::max(timeout, kLeastStart) : timeout);
        if (reply.kind != Kind::answered) {
          lose(reply, {.worker = index_}, tries);
        }
      } catch (const std::exception&) {
        relay_.reset();
        throw;
      }
    }
  }

  /// Still pending only at the timeout.
  Relay::Reply await(Seconds timeout) {
    const Clock::time_point since = Clock::now();
    while (true) {
      check_cancelled();
      Relay::Reply reply = relay_->poll();
      if (reply.kind != Kind::pending || (timeout.count() > 0 && Clock::now() - since > timeout)) {
        return reply;
      }
    }
  }

  /// Returns if the worker may be replaced. Otherwise the pool fails, and this waits for its end,
  /// so that the loader hears of the failure and not of a task's error.
  void lose(const Relay::Reply& reply, Standing standing, int tries) {
    relay_.reset();
    {
      const std::scoped_lock lock(fleet_->mutex);
      if (tries < kMostTries && fleet_->restarts < fleet_->options.max_restarts) {
        ++fleet_->restarts;
        ++fleet_->unreported;
        return;
      }
      if (!fleet_->failure) {
        const bool lost = reply.kind == Kind::lost;
        fleet_->failure =
            Failure{.kind = lost ? Failure::Kind::death : Failure::Kind::timeout,
                    .standing = std::move(standing),
                    .cause = lost ? "was lost (" + printable(reply.bytes.view()) + ")" : "",
                    .repeated = tries == kMostTries};
      }
    }
    while (true) {
      check_cancelled();
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

  std::shared_ptr<Fleet> fleet_;
  int index_;
  std::unique_ptr<Relay> relay_;
};

class RelayPool final : public Pool {
 public:
  explicit RelayPool(const std::shared_ptr<Fleet>& fleet)
      : fleet_(fleet),
        // The batches arrive in memory of their own, so the threads need none from an allocator.
        threads_(thread_pool(
            [fleet](const WorkerIdentity& who) {
              return std::make_unique<Proxy>(fleet, who.index);
            },
            fleet->options.workers, fleet->options.join_timeout,
            {std::shared_ptr<void>(), &heap_allocator()})) {}

  void submit(Task task) override { threads_->submit(std::move(task)); }
  void cancel(std::uint64_t group) override { threads_->cancel(group); }
  std::vector<Standing> standings() const override { return threads_->standings(); }
  bool is_open() const override { return threads_->is_open() && !failure(); }
  void close() override { threads_->close(); }

  std::optional<Failure> failure() const override {
    std::optional<Failure> of_threads = threads_->failure();
    const std::scoped_lock lock(fleet_->mutex);
    return fleet_->failure ? fleet_->failure : of_threads;
  }

  int take_restarts() override {
    const std::scoped_lock lock(fleet_->mutex);
    return std::exchange(fleet_->unreported, 0);
  }

 private:
  std::shared_ptr<Fleet> fleet_;
  std::unique_ptr<Pool> threads_;
};

}  // namespace

std::unique_ptr<Pool> relay_pool(std::function<std::unique_ptr<Relay>(int)> connect,
                                 const RelayOptions& options) {
  auto fleet = std::make_shared<Fleet>();
  fleet->connect = std::move(connect);
  fleet->options = options;
  return std::make_unique<RelayPool>(fleet);
}

}  // namespace hr
