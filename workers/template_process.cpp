/// The process from which workers fork. See Note [The template process].
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>

#include "base/cancellation.h"
#include "base/error.h"
#include "workers/launcher.h"
#include "workers/procfs.h"
#include "workers/stoppable_thread.h"
#include "workers/worker_process.h"

namespace hr {
namespace {

using Clock = std::chrono::steady_clock;

/// Time for a worker to finish the sample in hand, before SIGTERM.
constexpr Seconds kGrace{1};

void handle(int number, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

/// A library may have started threads here, which do not block what the first one waits for.
void pass_to_first_thread(int number) {
  syscall(SYS_tgkill, getpid(), getpid(), number);
}

sigset_t signal_set(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) {
    sigaddset(&set, number);
  }
  return set;
}

class Template {
 public:
  Template(Channel& channel, pid_t owner, const Work& work, Launcher& launcher)
      : channel_(channel),
        owner_(owner),
        owner_watch_(watch_process(owner)),
        work_(work),
        launcher_(launcher) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    // SIGHUP is only held off: if it ends the owner, someone must be left to clean up.
    const sigset_t watched = signal_set({SIGCHLD, SIGTERM, SIGHUP});
    pthread_sigmask(SIG_SETMASK, &watched, nullptr);
    handle(SIGCHLD, pass_to_first_thread);
    handle(SIGTERM, pass_to_first_thread);
    // Ctrl-C reaches the whole process group, and is for the owner to act on. Unlike SIG_IGN, a
    // handler is not passed on to the programs that a worker runs.
    handle(SIGINT, [](int /*number*/) {});
    signals_.reset(signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC));
    if (!signals_) {
      throw_errno("watch the worker processes");
    }
  }

  void serve() {
    while (!stopping_) {
      std::array<pollfd, 3> watched = {{
          {channel_.fd(), static_cast<short>(channel_.flush() ? POLLIN : POLLIN | POLLOUT), 0},
          {signals_.get(), POLLIN, 0},
          {owner_watch_.get(), POLLIN, 0},
      }};
      poll(watched.data(), watched.size(), owner_watch_ ? -1 : 200);
      reap();
      // The socket alone cannot show the owner's death: its other children may hold a copy.
      const bool orphaned = owner_watch_ ? watched[2].revents != 0 : !is_running(owner_);
      stopping_ = !channel_.fill() || orphaned || stopping_;
      while (std::optional<Message> message = channel_.pop()) {
        obey(*message);
      }
    }
  }

  /// Asks, sends SIGTERM to whoever is still in a task after the grace, and kills at the deadline.
  void stop_workers() {
    const auto deadline = deadline_in(join_timeout_);
    for (std::size_t i = 0; i < pids_.size(); ++i) {
      seat(i).cancelled = true;
      // Ends its wait for a task, whoever else holds the supervisor's end.
      shutdown_reading(sockets_[i]);
    }
    wait_until(deadline_in(hurry_ ? Seconds(0) : std::min(kGrace, join_timeout_ / 2)));
    for (std::size_t i = 0; i < pids_.size(); ++i) {
      if (pids_[i] != 0 && seat(i).busy) {
        kill(pids_[i], hurry_ ? SIGKILL : SIGTERM);
      }
    }
    wait_until(hurry_ ? std::min(deadline, deadline_in(Seconds(0.2))) : deadline);
  }

  /// Each death hands us the orphans of the dead, so this goes on until there is no child.
  void kill_descendants() {
    // A process in uninterruptible sleep dies when it wakes, and cannot be waited for.
    const auto deadline = deadline_in(Seconds(2));
    while (reap() && Clock::now() < deadline) {
      for (const pid_t pid : pids_) {
        if (pid != 0) {
          kill(pid, SIGKILL);
        }
      }
      for (const pid_t pid : children_of(getpid())) {
        kill(pid, SIGKILL);
      }
      wait_for_signal(deadline_in(Seconds(0.05)));
    }
  }

 private:
  Board::Seat& seat(std::size_t worker) const { return (*board_)[static_cast<int>(worker)]; }

  static void shutdown_reading(const UniqueFd& socket) {
    if (socket) {
      shutdown(socket.get(), SHUT_RD);
    }
  }

  void obey(Message& message) {
    const Value body = message.value();
    if (message.what == Say::configure) {
      join_timeout_ = Seconds(body[0].as_double());
      board_ = std::make_unique<Board>(message.files[0].get(), static_cast<int>(body[1].as_int()));
      pids_.resize(static_cast<std::size_t>(body[1].as_int()));
      sockets_.resize(pids_.size());
    } else if (message.what == Say::stop) {
      stopping_ = true;
      hurry_ = body[0].as_bool();
    } else if (const auto worker = static_cast<std::size_t>(body[0].as_int());
               message.what == Say::spawn) {
      spawn(worker, std::move(message.files[0]), message.files[1].get());
    } else if (pids_[worker] != 0) {
      kill(pids_[worker], static_cast<int>(body[1].as_int()));
    }
  }

  void spawn(std::size_t worker, UniqueFd socket, int stack_fd) {
    if (stopping_) {
      return;
    }
    seat(worker).busy = true;
    seat(worker).cancelled = false;
    const pid_t parent = getpid();
    const pid_t pid = launcher_.fork();
    if (pid < 0) {
      throw_errno("start a worker process");
    }
    if (pid == 0) {
      become_worker(parent, worker, std::move(socket), stack_fd);
    }
    pids_[worker] = pid;
    sockets_[worker] = std::move(socket);
    channel_.send(Say::spawned, list_of(worker, pid));
    channel_.flush();
  }

  [[noreturn]] void become_worker(pid_t parent, std::size_t worker, UniqueFd socket, int stack_fd) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) {
      _exit(1);
    }
    channel_ = Channel(std::move(socket));
    sockets_.clear();
    signals_.reset();
    owner_watch_.reset();
    handle(SIGCHLD, SIG_DFL);
    handle(SIGTERM, SIG_DFL);
    const sigset_t none = signal_set({});
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    int status = 0;
    try {
      serve_tasks(work_, {WorkerIdentity::Kind::process, static_cast<int>(worker), stack_fd},
                  channel_, seat(worker));
      launcher_.finish();
    } catch (const std::exception& error) {
      dprintf(stack_fd, "%s\n", error.what());
      status = 1;
    } catch (...) {
      status = 1;
    }
    _exit(status);
  }

  /// Whether any child is left.
  bool reap() {
    signalfd_siginfo info{};
    while (read(signals_.get(), &info, sizeof info) > 0) {
      stopping_ = stopping_ || info.ssi_signo == SIGTERM;
    }
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
      if (const auto found = std::ranges::find(pids_, pid); found != pids_.end()) {
        const auto worker = static_cast<std::size_t>(found - pids_.begin());
        *found = 0;
        sockets_[worker].reset();
        channel_.send(Say::ended, list_of(worker, status));
      }
    }
    return pid == 0;
  }

  void wait_for_signal(Clock::time_point deadline) const {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    pollfd watched{signals_.get(), POLLIN, 0};
    poll(&watched, 1, static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 1000)));
  }

  void wait_until(Clock::time_point deadline) {
    const auto alive = [](pid_t pid) { return pid != 0; };
    while (reap() && std::ranges::any_of(pids_, alive) && Clock::now() < deadline) {
      wait_for_signal(deadline);
    }
  }

  Channel& channel_;
  pid_t owner_;
  UniqueFd owner_watch_;
  const Work& work_;
  Launcher& launcher_;
  UniqueFd signals_;
  std::unique_ptr<Board> board_;
  std::vector<pid_t> pids_;        // 0 where there is no worker
  std::vector<UniqueFd> sockets_;  // the workers' own ends
  Seconds join_timeout_{};
  bool stopping_ = false;
  bool hurry_ = false;
};

}  // namespace

void run_template(UniqueFd socket, pid_t owner, const Work& work, Launcher& launcher) {
  // The forking thread's own scope belongs to the owner.
  const CancellationScope scope([] {});
  Channel channel(std::move(socket));
  try {
    Template process(channel, owner, work, launcher);
    try {
      process.serve();
    } catch (const std::exception& error) {
      channel.send(Say::trouble, list_of(error.what()));
    }
    process.stop_workers();
    process.kill_descendants();
    channel.send(Say::goodbye);
    channel.flush();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "headrace: %s\n", error.what());
  }
}

}  // namespace hr
