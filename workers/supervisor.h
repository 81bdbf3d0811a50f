/// The decisions of a process pool: who gets which task, who has run out of time, and what follows
/// a death. It never blocks and has no thread: process_pool.cpp drives it, under one lock.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "workers/board.h"
#include "workers/process_pool.h"
#include "workers/transport.h"

namespace hr {

class Supervisor {
 public:
  /// What it needs of an event loop. A channel is numbered by its worker, or is kTemplate.
  class Events {
   public:
    virtual ~Events() = default;
    /// From now on, call `on_readable` for this channel when `fd` is, in place of any before it.
    virtual void watch(int channel, int fd) = 0;
    /// Call `on_writable` once.
    virtual void await_writable(int channel) = 0;
  };
  static constexpr int kTemplate = -1;

  /// How often to call `on_tick`, if there is a timeout.
  static constexpr Seconds kTick{0.05};

  /// A task whose payload is in wire form, so that nothing here holds a Python object.
  struct Job {
    std::string payload;
    int worker = kAnyWorker;
    std::uint64_t group = 0;
    std::function<void(Outcome)> done;
    std::vector<std::int64_t> fatal_items;
    bool cancelled = false;
    int expected_by = kAnyWorker;
  };

  Supervisor(const ProcessPoolOptions& options, UniqueFd socket, Events& events);

  void start();
  void submit(Job job);
  /// Sends hints, in wire form, to each worker in turn, and returns the one.
  int expect(const std::string& hints);
  void resize(int workers);
  void cancel(std::uint64_t group);
  void stop();

  /// Once stopped and no longer watched, lets go of all that it holds for the workers.
  void release();

  /// Whether the channel is still open.
  bool on_readable(int channel);
  void on_writable(int channel);
  /// Its socket need not show it, since a process forked at the wrong moment has a copy.
  void on_template_exit() { read_template(true); }
  void on_tick(Seconds elapsed);
  void on_error(const std::exception& error);

  const std::optional<Failure>& failure() const { return failure_; }
  std::vector<Standing> standings() const;
  std::vector<int> pids() const;
  int take_restarts() { return std::exchange(untaken_restarts_, 0); }
  bool stopping() const { return stopping_; }

  /// The template has started a worker.
  bool began() const { return began_; }

  /// The template has said goodbye, or is dead.
  bool finished() const { return finished_; }

 private:
  struct Slot {
    explicit Slot(UniqueFd socket, UniqueFd stack_file)
        : channel(std::move(socket)), stack(std::move(stack_file)) {}

    Channel channel;
    UniqueFd stack;
    ResultReceiver receiver;
    pid_t pid = 0;
    bool ready = false;
    bool dead = false;
    /// It is not wanted, and has been told to end.
    bool leaving = false;
    std::optional<Job> job;
    std::chrono::steady_clock::time_point since = std::chrono::steady_clock::now();
    /// The part of the time since then that counts towards the timeout.
    Seconds spent{};
    /// What its seat showed as excused at the last tick.
    std::int64_t excused = 0;
    bool was_debugged = false;
    /// Set when it ran out of time, from when on it is only waited for.
    std::optional<Failure> timeout;
    Seconds timed_out_for{};
    std::size_t stack_size = 0;
  };

  Slot& slot(int worker) const { return *slots_[static_cast<std::size_t>(worker)]; }
  Channel& channel_of(int channel);
  void flush(int channel);
  void spawn(int worker);
  void signal(int worker, int number);
  void dispatch();
  void spawn_wanted();
  void end_if_unwanted(int worker);
  bool read_template(bool exited);
  bool read_worker(int worker);
  void time_out(int worker);
  void await_stack(int worker, Seconds elapsed);
  void on_worker_exit(int worker, int status);
  void fail(Failure why);
  Standing standing(int worker) const;
  std::string stack_of(int worker) const;

  ProcessPoolOptions options_;
  Events& events_;
  Channel template_;
  std::unique_ptr<Board> board_;
  std::vector<std::unique_ptr<Slot>> slots_;
  std::deque<Job> queue_;
  std::optional<Failure> failure_;
  /// How many workers are wanted.
  int wanted_;
  int last_told_ = -1;
  int restarts_ = 0;
  int untaken_restarts_ = 0;
  bool began_ = false;
  bool stopping_ = false;
  bool finished_ = false;
};

}  // namespace hr
