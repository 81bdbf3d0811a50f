#include "datapipes/remote/engine.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/unique_fd.h"
#include "datapipes/remote/forking.h"
#include "datapipes/remote/transfer.h"

namespace hr::remote {
namespace {

using TransferPtr = std::shared_ptr<Transfer>;

constexpr std::chrono::seconds kIdleLife{30};
constexpr std::chrono::milliseconds kTick{50};

/// Both behind `lock_libraries`.
bool initialised = false;
bool exiting = false;

struct Inbox {
  std::mutex mutex;
  std::vector<TransferPtr> transfers;
  /// Open while the thread runs.
  UniqueFd bell;
};

/// Made, used and destroyed under `lock_libraries`, but for `wait`.
class Engine {
 public:
  explicit Engine(int bell) : bell_(bell), epoll_(epoll_create1(EPOLL_CLOEXEC)) {
    if (!std::exchange(initialised, true)) {
      curl_global_init(CURL_GLOBAL_DEFAULT);
      // This runs before OpenSSL's own handler, which frees what the thread is using.
      std::atexit([] {
        const auto lock = lock_libraries();
        exiting = true;
      });
    }
    epoll_event event{EPOLLIN, {.fd = bell}};
    if (!epoll_ || epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, bell, &event) != 0) {
      throw_errno("watch connections");
    }
    multi_ = curl_multi_init();
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, &on_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, &on_timer);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  }
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() { curl_multi_cleanup(multi_); }

  bool idle() const { return active_.empty() && Clock::now() > busy_at_ + kIdleLife; }

  void wait() {
    Clock::time_point until = active_.empty() ? busy_at_ + kIdleLife : ticked_ + kTick;
    until = std::min(until, curl_due_.value_or(until));
    until = std::min(until, resting_.empty() ? until : resting_.begin()->first);
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - Clock::now()).count();
    ready_ = epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()),
                        static_cast<int>(std::max<std::int64_t>(left, 0)));
  }

  void attend(const TransferPtr& transfer) {
    if (transfer->shared.done) {
      return;
    }
    if (transfer->shared.abandoned) {
      detach(*transfer);
      transfer->fail("it was abandoned");
      active_.erase(transfer.get());
    } else if (active_.contains(transfer.get())) {
      transfer->resume();
    } else if (transfer->shared.urgent) {
      begin(transfer);
    } else {
      queue_.push_back(transfer);
    }
  }

  void step() {
    for (const epoll_event& event : std::span(events_.data(), std::max(ready_, 0))) {
      if (event.data.fd != bell_) {
        act(event.data.fd, ((event.events & (EPOLLIN | EPOLLHUP)) != 0 ? CURL_CSELECT_IN : 0) |
                               ((event.events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0) |
                               ((event.events & EPOLLERR) != 0 ? CURL_CSELECT_ERR : 0));
      }
    }
    const Clock::time_point now = Clock::now();
    if (curl_due_ && *curl_due_ <= now) {
      curl_due_.reset();
      act(CURL_SOCKET_TIMEOUT, 0);
    }
    collect_ended();
    if (now >= ticked_ + kTick) {
      end_stalled(now);
    }
    while (!resting_.empty() && resting_.begin()->first <= now) {
      const TransferPtr transfer = std::move(resting_.extract(resting_.begin()).mapped());
      if (!transfer->shared.done) {
        begin(transfer);
      }
    }
    while (!queue_.empty() && std::ssize(active_) < queue_.front()->options().connections) {
      const TransferPtr transfer = std::move(queue_.front());
      queue_.pop_front();
      if (!transfer->shared.done && !active_.contains(transfer.get())) {
        begin(transfer);
      }
    }
    busy_at_ = active_.empty() ? busy_at_ : now;
  }

 private:
  static int on_socket(CURL* /*easy*/, curl_socket_t socket, int what, void* self, void* /*own*/) {
    const int epoll = static_cast<Engine*>(self)->epoll_.get();
    epoll_event event{
        ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
        {.fd = socket}};
    if (event.events == 0) {
      epoll_ctl(epoll, EPOLL_CTL_DEL, socket, nullptr);
    } else if (epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &event) != 0) {
      epoll_ctl(epoll, EPOLL_CTL_MOD, socket, &event);
    }
    return 0;
  }

  /// A descriptor that a forked child still has would stay in the set, and be ready for ever.
  static int on_close(void* self, curl_socket_t socket) {
    epoll_ctl(static_cast<Engine*>(self)->epoll_.get(), EPOLL_CTL_DEL, socket, nullptr);
    return ::close(socket);
  }

  static int on_timer(CURLM* /*multi*/, long milliseconds, void* self) {
    static_cast<Engine*>(self)->curl_due_ =
        milliseconds < 0 ? std::nullopt
                         : std::optional(Clock::now() + std::chrono::milliseconds(milliseconds));
    return 0;
  }

  void act(curl_socket_t socket, int events) {
    int running = 0;
    curl_multi_socket_action(multi_, socket, events, &running);
  }

  void begin(const TransferPtr& transfer) {
    try {
      active_.emplace(transfer.get(), transfer);
      curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, transfer->options().connections + 16L);
      CURL* handle = transfer->prepare();
      curl_easy_setopt(handle, CURLOPT_CLOSESOCKETFUNCTION, &on_close);
      curl_easy_setopt(handle, CURLOPT_CLOSESOCKETDATA, this);
      if (const CURLMcode code = curl_multi_add_handle(multi_, handle); code != CURLM_OK) {
        throw Error(curl_multi_strerror(code));
      }
    } catch (const std::exception& error) {
      transfer->release();
      transfer->fail(error.what());
      active_.erase(transfer.get());
    }
  }

  void detach(Transfer& transfer) {
    if (transfer.handle() != nullptr) {
      curl_multi_remove_handle(multi_, transfer.handle());
      transfer.release();
    }
  }

  void end(Transfer* transfer, CURLcode code) {
    const std::optional<Clock::time_point> again = transfer->conclude(code);
    detach(*transfer);
    if (again) {
      resting_.emplace(*again, active_.at(transfer));
    } else {
      active_.erase(transfer);
    }
  }

  void collect_ended() {
    int left = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi_, &left)) {
      void* transfer = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
      end(static_cast<Transfer*>(transfer), message->data.result);
    }
  }

  void end_stalled(Clock::time_point now) {
    ticked_ = now;
    std::vector<Transfer*> stalled;
    for (const auto& [transfer, owner] : active_) {
      if (transfer->handle() != nullptr && transfer->stalled(now)) {
        stalled.push_back(transfer);
      }
    }
    for (Transfer* transfer : stalled) {
      end(transfer, CURLE_OPERATION_TIMEDOUT);
    }
  }

  int bell_;
  UniqueFd epoll_;
  CURLM* multi_ = nullptr;
  std::array<epoll_event, 64> events_{};
  int ready_ = 0;
  std::optional<Clock::time_point> curl_due_;
  Clock::time_point ticked_;
  Clock::time_point busy_at_ = Clock::now();
  std::deque<TransferPtr> queue_;
  /// Those that rest keep their place, so that a server which asks for less gets less.
  std::unordered_map<Transfer*, TransferPtr> active_;
  std::multimap<Clock::time_point, TransferPtr> resting_;
};

void run(Inbox& inbox, int bell) {
  auto libraries = lock_libraries();
  std::optional<Engine> engine;
  try {
    engine.emplace(bell);
  } catch (const std::exception& error) {
    const std::scoped_lock lock(inbox.mutex);
    for (const TransferPtr& transfer : std::exchange(inbox.transfers, {})) {
      transfer->fail(error.what());
    }
    inbox.bell.reset();
    return;
  }
  while (!exiting) {
    std::vector<TransferPtr> transfers;
    if (const std::scoped_lock lock(inbox.mutex); !inbox.transfers.empty()) {
      eventfd_t rings = 0;
      eventfd_read(bell, &rings);
      transfers.swap(inbox.transfers);
    } else if (engine->idle()) {
      inbox.bell.reset();
      return;
    }
    for (const TransferPtr& transfer : std::exchange(transfers, {})) {
      engine->attend(transfer);
    }
    engine->step();
    libraries.unlock();
    engine->wait();
    libraries.lock();
  }
  libraries.unlock();
  while (true) {
    pause();
  }
}

}  // namespace

void attend_to(const std::shared_ptr<Transfer>& transfer) noexcept {
  auto& inbox = process_wide<Inbox>();
  const std::scoped_lock lock(inbox.mutex);
  try {
    if (!inbox.bell) {
      UniqueFd bell(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
      if (!bell) {
        throw_errno("watch connections");
      }
      start_thread("headrace-net", [&inbox, fd = bell.get()] { run(inbox, fd); });
      inbox.bell = std::move(bell);
    }
  } catch (const std::exception& error) {
    transfer->fail(error.what());
    return;
  }
  inbox.transfers.push_back(transfer);
  if (inbox.transfers.size() == 1) {
    eventfd_write(inbox.bell.get(), 1);
  }
}

}  // namespace hr::remote
