#include "workers/process_pool.h"

// Debian 12's Asio needs this first.
#include <utility>

#include <poll.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>

#include "value/wire.h"
#include "workers/procfs.h"
#include "workers/stoppable_thread.h"
#include "workers/supervisor.h"

namespace hr {
namespace {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;
using ErrorCode = boost::system::error_code;

/// Among the channels, the pidfd of the template.
constexpr int kTemplateExit = Supervisor::kTemplate - 1;

/// Watches a descriptor that someone else owns.
struct Watch {
  Watch(asio::io_context& context, int fd) : descriptor(context, fd) {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { descriptor.release(); }

  asio::posix::stream_descriptor descriptor;
  bool awaits_writable = false;
};

struct Loop {
  asio::io_context context;
  asio::steady_timer timer{context};
  std::map<int, std::shared_ptr<Watch>> watches;
};

class ProcessPool final : public Pool, private Supervisor::Events {
 public:
  ProcessPool(const ProcessPoolOptions& options, UniqueFd socket,
              std::shared_ptr<Launcher> launcher)
      : options_(options),
        launcher_(std::move(launcher)),
        supervisor_(options, std::move(socket), *this) {}

  ~ProcessPool() override {
    try {
      close();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell
    }
  }

  void start(pid_t template_pid) {
    template_pid_ = template_pid;
    template_watch_ = watch_process(template_pid);
    react([this] {
      watch_template();
      supervisor_.start();
    });
    if (options_.timeout > Seconds(0)) {
      tick(Clock::now());
    }
    thread_ = std::thread([this] {
      pthread_setname_np(pthread_self(), "headrace-watch");
      loop_->context.run();
    });
  }

  void submit(Task task) override {
    Supervisor::Job job{to_wire(task.payload), task.worker, task.group, std::move(task.done)};
    job.expected_by = task.expected_by;
    react([&] { supervisor_.submit(std::move(job)); });
  }

  std::optional<int> expect(const Value& hints) override {
    const std::string wire = to_wire(hints);
    int worker = kAnyWorker;
    react([&] { worker = supervisor_.expect(wire); });
    return worker;
  }

  void resize(int workers) override {
    react([&] { supervisor_.resize(workers); });
  }

  void cancel(std::uint64_t group) override {
    react([&] { supervisor_.cancel(group); });
  }

  std::optional<Failure> failure() const override {
    const std::scoped_lock lock(mutex_);
    return supervisor_.failure();
  }

  std::vector<Standing> standings() const override {
    const std::scoped_lock lock(mutex_);
    return supervisor_.standings();
  }

  bool is_open() const override {
    const std::scoped_lock lock(mutex_);
    return !supervisor_.stopping();
  }

  std::vector<int> pids() const override {
    const std::scoped_lock lock(mutex_);
    return supervisor_.pids();
  }

  int take_restarts() override {
    const std::scoped_lock lock(mutex_);
    return supervisor_.take_restarts();
  }

  void dismiss() override {
    react([this] { supervisor_.stop(); });
  }

  void close() override {
    const std::scoped_lock closing(closing_);
    if (template_pid_ == 0) {
      return;
    }
    dismiss();
    if (!wait_for_goodbye()) {
      // It is stopped, or still starting. Its workers die with it.
      kill(template_pid_, SIGKILL);
    }
    loop_->context.stop();
    if (thread_.joinable()) {
      thread_.join();
    }
    const pid_t pid = std::exchange(template_pid_, 0);
    const auto deadline = deadline_in(Seconds(2));
    while (!launcher_->reap(pid) && Clock::now() < deadline) {
      pollfd ended{template_watch_.get(), POLLIN, 0};
      poll(&ended, 1, 2);
    }
    // An iterator that is kept after its end must not keep descriptors and slabs.
    const std::scoped_lock lock(mutex_);
    loop_.reset();
    template_watch_.reset();
    supervisor_.release();
  }

 private:
  /// An error in the pool's own machinery fails the pool, on whichever thread it happens.
  template <class Action>
  void react(Action action) {
    const std::scoped_lock lock(mutex_);
    try {
      action();
    } catch (const std::exception& error) {
      supervisor_.on_error(error);
    }
    if (supervisor_.finished()) {
      finished_.notify_all();
    }
  }

  bool wait_for_goodbye() {
    std::unique_lock lock(mutex_);
    const auto finished = [this] { return supervisor_.finished(); };
    // A template that is slow to start, and has no worker yet, has nothing to clean up.
    finished_.wait_until(lock, deadline_in(Seconds(0.3)), finished);
    const Seconds patience = supervisor_.began() ? options_.join_timeout + Seconds(3) : Seconds(0);
    return finished_.wait_until(lock, deadline_in(patience), finished);
  }

  void watch_template() {
    if (template_watch_) {
      loop_->watches[kTemplateExit] =
          std::make_shared<Watch>(loop_->context, template_watch_.get());
      when_ready(kTemplateExit, asio::posix::descriptor_base::wait_read,
                 [this] { supervisor_.on_template_exit(); });
    }
  }

  void watch(int channel, int fd) override {
    loop_->watches[channel] = std::make_shared<Watch>(loop_->context, fd);
    await_readable(channel);
  }

  /// Runs `action` when the channel is ready, unless its worker has been replaced by then.
  template <class Action>
  void when_ready(int channel, asio::posix::descriptor_base::wait_type type, Action action) {
    const std::shared_ptr<Watch>& watch = loop_->watches.at(channel);
    watch->descriptor.async_wait(
        type, [this, action, weak = std::weak_ptr(watch)](const ErrorCode& error) {
          react([&] {
            if (!error && !weak.expired()) {
              action();
            }
          });
        });
  }

  void await_readable(int channel) {
    when_ready(channel, asio::posix::descriptor_base::wait_read, [this, channel] {
      if (supervisor_.on_readable(channel)) {
        await_readable(channel);
      }
    });
  }

  void await_writable(int channel) override {
    if (!std::exchange(loop_->watches.at(channel)->awaits_writable, true)) {
      when_ready(channel, asio::posix::descriptor_base::wait_write, [this, channel] {
        loop_->watches.at(channel)->awaits_writable = false;
        supervisor_.on_writable(channel);
      });
    }
  }

  void tick(Clock::time_point last) {
    loop_->timer.expires_at(deadline_in(Supervisor::kTick));
    loop_->timer.async_wait([this, last](const ErrorCode& /*error*/) {
      const Clock::time_point now = Clock::now();
      // A long gap means that this process was stopped, which is no fault of a worker's.
      react([&] { supervisor_.on_tick(std::min<Seconds>(now - last, 3 * Supervisor::kTick)); });
      tick(now);
    });
  }

  ProcessPoolOptions options_;
  std::shared_ptr<Launcher> launcher_;
  std::recursive_mutex closing_;  // the launcher may run a signal handler that closes too
  pid_t template_pid_ = 0;
  UniqueFd template_watch_;
  mutable std::mutex mutex_;
  std::condition_variable finished_;
  Supervisor supervisor_;
  std::unique_ptr<Loop> loop_ = std::make_unique<Loop>();
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Pool> process_pool(const Work& work, const ProcessPoolOptions& options,
                                   std::shared_ptr<Launcher> launcher) {
  if (launcher == nullptr) {
    launcher = std::make_shared<Launcher>();
  }
  auto [ours, theirs] = Channel::socket_pair();
  const int our_end = ours.get();
  // Made first, since whatever fails after the launch has a process to clean up.
  auto pool = std::make_unique<ProcessPool>(options, std::move(ours), launcher);
  const pid_t pid = launcher->start(theirs.get(), our_end, work);
  theirs.reset();
  pool->start(pid);
  return pool;
}

}  // namespace hr
