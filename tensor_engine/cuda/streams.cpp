#include "tensor_engine/cuda/streams.h"

#include <fmt/core.h>

#include <array>
#include <mutex>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "tensor_engine/cuda/launch.h"

namespace hr::cuda {
namespace {

thread_local int chosen_device = 0;

/// The streams of one GPU and priority. Each is made when its turn first comes.
struct Pool {
  std::array<void*, 32> handles{};
  std::size_t turn = 0;
};

std::mutex pools_mutex;
std::array<std::array<Pool, 2>, kMaxDevices> pools;

RawStream created(int device, int priority) {
  RawStream stream;
  check(runtime().create_stream(device, priority, stream));
  return stream;
}

RawStream from_pool(int device, bool urgent) {
  const std::scoped_lock lock(pools_mutex);
  Pool& pool = pools[static_cast<std::size_t>(device)][urgent ? 1 : 0];
  void*& handle = pool.handles[pool.turn++ % pool.handles.size()];
  if (handle == nullptr) {
    handle = created(device, urgent ? -1 : 0).handle;
  }
  return {device, handle};
}

bool is_done(Status status) {
  if (status.code == Status::Code::not_ready) {
    return false;
  }
  check(status);
  return true;
}

}  // namespace

bool is_available() {
  return device_count() > 0;
}

int current_device() {
  return chosen_device;
}

int checked_device(int device) {
  runtime();
  if (device < -1 || device >= device_count()) {
    throw Error(fmt::format("there is no device cuda:{}: the last GPU is cuda:{}", device,
                            device_count() - 1));
  }
  return device < 0 ? chosen_device : device;
}

int exchange_device(int device) {
  return std::exchange(chosen_device, checked_device(device));
}

void set_device(int device) {
  const int index = checked_device(device);
  check(runtime().set_device(index));
  chosen_device = index;
}

void synchronize(int device) {
  const int index = checked_device(device);
  check(runtime().synchronize_device(index));
  check_alarms(index);
}

Stream::Stream(int device, int priority) : raw_(from_pool(checked_device(device), priority < 0)) {}

Stream Stream::reserved(int device) {
  return Stream(created(checked_device(device), 0));
}

int Stream::priority() const {
  const std::scoped_lock lock(pools_mutex);
  for (const void* urgent : pools.at(static_cast<std::size_t>(device()))[1].handles) {
    if (urgent != nullptr && urgent == handle()) {
      return -1;
    }
  }
  return 0;
}

bool Stream::query() const {
  return is_done(runtime().query_stream(raw_));
}

void Stream::synchronize() const {
  check(runtime().synchronize_stream(raw_));
  check_alarms(device());
}

void Stream::wait_event(const Event& event) const {
  if (event.handle() != nullptr) {
    check(runtime().wait_event(raw_, {event.device(), event.handle()}));
  }
}

void Stream::wait_stream(const Stream& other) const {
  if (other != *this) {
    Event reached;
    reached.record(other);
    wait_event(reached);
  }
}

Stream current_stream(int device) {
  return Stream(current_raw_stream(checked_device(device)));
}

Stream default_stream(int device) {
  return Stream(RawStream{checked_device(device), nullptr});
}

void set_stream(const Stream& stream) {
  chosen_device = checked_device(stream.device());
  set_current_raw_stream(stream.raw());
}

Event::Event(Event&& other) noexcept
    : options_(other.options_), raw_(std::exchange(other.raw_, {-1, nullptr})) {}

Event& Event::operator=(Event&& other) noexcept {
  std::swap(options_, other.options_);
  std::swap(raw_, other.raw_);
  return *this;
}

Event::~Event() {
  if (raw_.handle != nullptr && !forked()) {
    std::ignore = runtime().destroy_event(raw_);
  }
}

void Event::record(const Stream& stream) {
  if (raw_.handle == nullptr) {
    RawEvent made;
    check(runtime().create_event(stream.device(), options_, made));
    raw_ = made;
  } else if (raw_.device != stream.device()) {
    throw Error(fmt::format("an event of cuda:{} cannot be recorded on a stream of cuda:{}",
                            raw_.device, stream.device()));
  }
  check(runtime().record_event(raw_, stream.raw()));
}

bool Event::query() const {
  return raw_.handle == nullptr || is_done(runtime().query_event(raw_));
}

void Event::synchronize() const {
  if (raw_.handle != nullptr) {
    check(runtime().synchronize_event(raw_));
    check_alarms(raw_.device);
  }
}

float Event::elapsed_time(const Event& end) const {
  if (!options_.timing || !end.options_.timing) {
    throw std::invalid_argument("elapsed_time: both events must be made with timing enabled");
  }
  if (handle() == nullptr || end.handle() == nullptr) {
    throw std::invalid_argument("elapsed_time: both events must have been recorded");
  }
  if (!query() || !end.query()) {
    throw Error("elapsed_time: both events must have passed. Call synchronize() first.");
  }
  float milliseconds = 0;
  check(runtime().elapsed_time(raw_, end.raw_, milliseconds));
  return milliseconds;
}

DeviceGuard::DeviceGuard(int device) : before_(exchange_device(device)) {}

DeviceGuard::~DeviceGuard() {
  chosen_device = before_;
}

StreamGuard::StreamGuard(const Stream& stream)
    : device_(stream.device()), before_(current_raw_stream(stream.device())) {
  set_current_raw_stream(stream.raw());
}

StreamGuard::~StreamGuard() {
  set_current_raw_stream(before_);
}

}  // namespace hr::cuda
