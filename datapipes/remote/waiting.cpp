#include "datapipes/remote/waiting.h"

#include <pthread.h>

#include <csignal>
#include <memory>
#include <thread>
#include <utility>

#include "base/cancellation.h"

namespace hr::remote {
namespace {

void (*host_unlocker)(const std::function<void()>&) = nullptr;

}  // namespace

void set_host_unlocker(void (*run)(const std::function<void()>&)) {
  host_unlocker = run;
}

void without_host_lock(const std::function<void()>& wait) {
  host_unlocker != nullptr ? host_unlocker(wait) : wait();
}

bool PatientMutex::try_lock() {
  const std::scoped_lock lock(mutex_);
  return !std::exchange(held_, true);
}

void PatientMutex::lock() {
  if (try_lock()) {
    return;
  }
  without_host_lock([this] {
    while (!try_lock()) {
      keep_waiting();
      std::unique_lock lock(mutex_);
      freed_.wait_for(lock, kSlice, [this] { return !held_; });
    }
  });
}

void PatientMutex::unlock() {
  const std::scoped_lock lock(mutex_);
  held_ = false;
  freed_.notify_one();
}

void start_thread(const char* name, std::function<void()> body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto restore = [](const sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> guard(&before);
  std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    body();
  }).detach();
}

}  // namespace hr::remote
