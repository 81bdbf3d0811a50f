#include "workers/supervisor.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/error.h"
#include "value/wire.h"
#include "workers/procfs.h"

namespace hr {
namespace {

/// How long a worker that ran out of time has to write its stack, and then to die.
constexpr Seconds kStackWait{0.3};
constexpr Seconds kDeathWait{0.6};

UniqueFd duplicate(const UniqueFd& file) {
  UniqueFd copy(fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy) {
    throw_errno("open a file for a worker");
  }
  return copy;
}

}  // namespace

Supervisor::Supervisor(const ProcessPoolOptions& options, UniqueFd socket, Events& events)
    : options_(options),
      events_(events),
      template_(std::move(socket)),
      wanted_(options.at_first.value_or(options.workers)) {}

void Supervisor::start() {
  events_.watch(kTemplate, template_.fd());
  UniqueFd board = memory_file("headrace-board", Board::size_for(options_.workers));
  board_ = std::make_unique<Board>(board.get(), options_.workers);
  template_.send(Say::configure, list_of(options_.join_timeout.count(), options_.workers),
                 files_of(std::move(board)));
  spawn_wanted();
}

void Supervisor::resize(int workers) {
  if (stopping_) {
    return;
  }
  wanted_ = workers;
  spawn_wanted();
  for (int worker = wanted_; worker < std::ssize(slots_); ++worker) {
    end_if_unwanted(worker);
  }
  dispatch();
}

void Supervisor::submit(Job job) {
  if (!stopping_) {
    queue_.push_back(std::move(job));
    dispatch();
  }
}

int Supervisor::expect(const std::string& hints) {
  if (stopping_) {
    return kAnyWorker;
  }
  last_told_ = (last_told_ + 1) % wanted_;
  slot(last_told_).channel.send_bytes(Say::expect, hints);
  flush(last_told_);
  return last_told_;
}

void Supervisor::cancel(std::uint64_t group) {
  std::erase_if(queue_, [group](const Job& job) { return job.group == group; });
  for (int worker = 0; worker < std::ssize(slots_); ++worker) {
    if (std::optional<Job>& job = slot(worker).job; job && job->group == group) {
      job->cancelled = true;
      (*board_)[worker].cancelled = true;
    }
  }
}

void Supervisor::stop() {
  if (!std::exchange(stopping_, true)) {
    queue_.clear();
    // Whoever unmaps a slab last pays for freeing it. Let that be the workers, side by side.
    for (const std::unique_ptr<Slot>& it : slots_) {
      it->receiver = {};
    }
    template_.send(Say::stop, list_of(failure_.has_value()));
    flush(kTemplate);
  }
}

void Supervisor::release() {
  slots_.clear();
  board_.reset();
  template_ = Channel(UniqueFd());
}

bool Supervisor::on_readable(int channel) {
  const bool open = channel == kTemplate ? read_template(false) : read_worker(channel);
  dispatch();
  return open;
}

void Supervisor::on_writable(int channel) {
  flush(channel);
}

void Supervisor::on_tick(Seconds elapsed) {
  for (int worker = 0; worker < std::ssize(slots_) && !stopping_; ++worker) {
    Slot& it = slot(worker);
    if (it.timeout) {
      await_stack(worker, elapsed);
    } else if (!it.ready || it.job) {
      const std::int64_t excused = (*board_)[worker].excused_microseconds;
      it.spent += elapsed - std::chrono::microseconds(excused - std::exchange(it.excused, excused));
      if (it.spent <= options_.timeout) {
        continue;
      }
      // Once the debugger has left, the worker is owed one whole period more.
      const bool debugged = it.pid != 0 && is_being_debugged(it.pid);
      if (std::exchange(it.was_debugged, debugged) || debugged) {
        it.spent = {};
      } else {
        time_out(worker);
      }
    }
  }
}

void Supervisor::on_error(const std::exception& error) {
  fail({.cause = error.what()});
}

std::vector<Standing> Supervisor::standings() const {
  std::vector<Standing> all;
  for (int worker = 0; worker < std::ssize(slots_) && !stopping_; ++worker) {
    if (!slot(worker).leaving) {
      all.push_back(standing(worker));
    }
  }
  return all;
}

std::vector<int> Supervisor::pids() const {
  std::vector<int> all;
  for (int worker = 0; worker < std::ssize(slots_) && !stopping_; ++worker) {
    if (!slot(worker).leaving) {
      all.push_back(slot(worker).pid);
    }
  }
  return all;
}

Channel& Supervisor::channel_of(int channel) {
  return channel == kTemplate ? template_ : slot(channel).channel;
}

void Supervisor::flush(int channel) {
  if (!channel_of(channel).flush()) {
    events_.await_writable(channel);
  }
}

void Supervisor::spawn(int worker) {
  auto [ours, theirs] = Channel::socket_pair();
  UniqueFd stack = memory_file("headrace-stack", 0);
  template_.send(Say::spawn, list_of(worker), files_of(std::move(theirs), duplicate(stack)));
  auto fresh = std::make_unique<Slot>(std::move(ours), std::move(stack));
  fresh->excused = (*board_)[worker].excused_microseconds;
  events_.watch(worker, fresh->channel.fd());
  slots_.resize(std::max(slots_.size(), static_cast<std::size_t>(worker) + 1));
  slots_[static_cast<std::size_t>(worker)] = std::move(fresh);
  flush(kTemplate);
}

void Supervisor::signal(int worker, int number) {
  template_.send(Say::signal, list_of(worker, number));
  flush(kTemplate);
}

/// The place of one that is leaving is filled only once it has gone.
void Supervisor::spawn_wanted() {
  for (int worker = 0; worker < wanted_; ++worker) {
    if (worker == std::ssize(slots_) || (slot(worker).leaving && slot(worker).dead)) {
      spawn(worker);
    }
  }
}

void Supervisor::end_if_unwanted(int worker) {
  Slot& it = slot(worker);
  if (worker >= wanted_ && it.ready && !it.job && !it.timeout && !it.dead &&
      !std::exchange(it.leaving, true)) {
    it.receiver = {};
    shutdown(it.channel.fd(), SHUT_WR);
  }
}

void Supervisor::dispatch() {
  for (int worker = 0; worker < wanted_ && !queue_.empty(); ++worker) {
    Slot& it = slot(worker);
    if (!it.ready || it.job || it.timeout || it.dead || it.leaving) {
      continue;
    }
    const auto next = std::ranges::find_if(queue_, [this, worker](const Job& job) {
      const int meant = job.worker == kAnyWorker ? job.expected_by : job.worker;
      const bool orphaned = job.worker == kAnyWorker && meant != kAnyWorker &&
                            (meant >= wanted_ || slot(meant).leaving);
      return meant == kAnyWorker || meant == worker || orphaned;
    });
    if (next == queue_.end()) {
      continue;
    }
    it.job = std::move(*next);
    queue_.erase(next);
    it.since = std::chrono::steady_clock::now();
    // The tick under way began before the task did.
    it.spent = -kTick;
    it.excused = (*board_)[worker].excused_microseconds;
    it.was_debugged = false;
    (*board_)[worker].item = kNoItem;
    (*board_)[worker].cancelled = false;
    it.receiver.give_back(it.channel);
    it.channel.send_bytes(Say::task, it.job->payload);
    flush(worker);
  }
}

bool Supervisor::read_template(bool exited) {
  const bool open = template_.fill() && !exited;
  while (const std::optional<Message> message = template_.pop()) {
    const Value body = message->value();
    if (message->what == Say::goodbye) {
      finished_ = true;
    } else if (message->what == Say::trouble) {
      fail({.cause = body[0].as_string()});
    } else if (const auto worker = static_cast<int>(body[0].as_int());
               message->what == Say::spawned) {
      slot(worker).pid = static_cast<pid_t>(body[1].as_int());
      began_ = true;
    } else if (!stopping_) {
      on_worker_exit(worker, static_cast<int>(body[1].as_int()));
    }
  }
  finished_ = finished_ || !open;
  if (finished_) {
    fail({.cause = began_ ? "the process that starts the workers was killed, and they with it"
                          : "the process that starts the workers ended before it started any; "
                            "whatever it printed is above"});
  }
  return open;
}

bool Supervisor::read_worker(int worker) {
  Slot& it = slot(worker);
  const bool open = it.channel.fill();
  while (const std::optional<Message> message = it.channel.pop()) {
    if (it.timeout || it.leaving || stopping_) {
      continue;
    }
    if (message->what == Say::ready) {
      it.ready = true;
    } else if (message->what == Say::start_error) {
      fail({.kind = Failure::Kind::start_error,
            .standing = standing(worker),
            .error = message->value()});
    } else if (message->what != Say::result) {
      it.receiver.note(*message);
    } else if (std::optional<Job> job = std::exchange(it.job, std::nullopt)) {
      Value outcome = it.receiver.result(*message);
      // Before the caller is woken, who might take this core.
      dispatch();
      job->done({std::move(outcome[0]), std::move(outcome[1])});
    }
  }
  end_if_unwanted(worker);
  return open;
}

void Supervisor::time_out(int worker) {
  Slot& it = slot(worker);
  it.timeout = Failure{.kind = Failure::Kind::timeout, .standing = standing(worker)};
  // One that is not forked yet gets its signals once it is.
  if (it.pid == 0 && restarts_ >= options_.max_restarts) {
    fail(*it.timeout);
  } else if (options_.dumps_stacks) {
    signal(worker, stack_signal());
    // One that is stopped runs no handler.
    signal(worker, SIGCONT);
  } else {
    signal(worker, SIGKILL);
  }
}

void Supervisor::await_stack(int worker, Seconds elapsed) {
  Slot& it = slot(worker);
  it.timed_out_for += elapsed;
  const std::size_t size = stack_of(worker).size();
  const bool written = size > 0 && size == std::exchange(it.stack_size, size);
  if (written || it.timed_out_for >= kStackWait) {
    signal(worker, SIGKILL);
  }
  // Stuck in the kernel, it cannot be replaced, so there is no point in waiting longer.
  const bool hopeless = restarts_ >= options_.max_restarts;
  if (it.timeout &&
      it.timed_out_for >= (hopeless ? kDeathWait : kDeathWait + options_.join_timeout)) {
    it.timeout->stack = stack_of(worker);
    it.timeout->cause = hopeless ? "" : "It did not end, so it cannot be replaced.";
    fail(*it.timeout);
  }
}

void Supervisor::on_worker_exit(int worker, int status) {
  // It may have sent a whole result before it died, but must not be given another task.
  slot(worker).dead = true;
  if (slot(worker).leaving) {
    spawn_wanted();
    return;
  }
  read_worker(worker);
  Failure why = slot(worker).timeout.value_or(Failure{
      .kind = Failure::Kind::death, .standing = standing(worker), .cause = describe_end(status)});
  why.stack = stack_of(worker);
  std::optional<Job> job = std::exchange(slot(worker).job, std::nullopt);
  if (job && why.standing.item != kNoItem) {
    why.repeated = std::ranges::count(job->fatal_items, why.standing.item) > 0;
    job->fatal_items.push_back(why.standing.item);
  }
  if (why.repeated || restarts_ >= options_.max_restarts || (job && job->worker != kAnyWorker)) {
    fail(std::move(why));
  } else if (!stopping_) {
    ++restarts_;
    ++untaken_restarts_;
    if (job && !job->cancelled) {
      queue_.push_front(std::move(*job));
    }
    spawn(worker);
  }
}

void Supervisor::fail(Failure why) {
  if (!stopping_) {
    failure_ = std::move(why);
    stop();
  }
}

Standing Supervisor::standing(int worker) const {
  const Slot& it = slot(worker);
  return {worker,
          it.pid,
          it.ready,
          it.job ? std::optional(from_wire(it.job->payload)) : std::nullopt,
          it.job ? (*board_)[worker].item.load() : kNoItem,
          std::chrono::steady_clock::now() - it.since};
}

std::string Supervisor::stack_of(int worker) const {
  std::string text(16384, '\0');
  const ssize_t count = pread(slot(worker).stack.get(), text.data(), text.size(), 0);
  text.resize(count > 0 ? static_cast<std::size_t>(count) : 0);
  return text;
}

}  // namespace hr
