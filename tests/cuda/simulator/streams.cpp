/// Streams that run late, and events.

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <vector>

#include "tests/cuda/simulator/control.h"
#include "tests/cuda/simulator/machine.h"

namespace sim {
namespace {

struct Stream;

/// It has passed once the stream has finished that many steps.
struct Mark {
  Stream* stream = nullptr;
  std::int64_t steps = 0;
};

struct Step {
  std::function<void()> work;
  Mark after;
};

struct Stream {
  int device;
  std::deque<Step> queue;
  std::int64_t finished = 0;
  int queries = 0;
  bool held = false;
  bool destroyed = false;

  Mark end() { return {this, finished + std::ssize(queue)}; }
};

struct Event {
  int device;
  bool timing;
  Mark mark;
  std::shared_ptr<std::int64_t> time;
};

constexpr int kUsualDelay = 2;

// A real queue is finite too.
constexpr std::int64_t kLongestQueue = 1024;

struct Streams {
  /// The default ones come first.
  std::deque<Stream> all{{0}, {1}};
  std::map<cudaEvent_t, std::unique_ptr<Event>> events;
  std::condition_variable_any changed;
  std::minstd_rand random;
  std::int64_t clock = 0;
  int delay = kUsualDelay;
  int blocked = 0;
  bool jitters = false;
  bool all_held = false;
};

Streams& streams() {
  static auto* const kStreams = new Streams;
  return *kStreams;
}

Stream& stream_of(void* handle, int device) {
  if (handle == nullptr || handle == cudaStreamLegacy) {
    return streams().all.at(static_cast<std::size_t>(device));
  }
  const auto found =
      std::ranges::find_if(streams().all, [&](const Stream& each) { return &each == handle; });
  require(found != streams().all.end() && !found->destroyed, cudaErrorInvalidResourceHandle,
          "there is no such stream");
  return *found;
}

Event& event_of(cudaEvent_t handle) {
  const auto found = streams().events.find(handle);
  require(found != streams().events.end(), cudaErrorInvalidResourceHandle,
          "there is no such event");
  return *found->second;
}

bool has_passed(Mark mark) {
  return mark.stream == nullptr || mark.stream->finished >= mark.steps;
}

/// False if something on the way is held.
bool advance(Mark mark, bool despite_holds = false) {
  while (!has_passed(mark)) {
    Stream& stream = *mark.stream;
    if ((!despite_holds && (stream.held || streams().all_held)) ||
        !advance(stream.queue.front().after, despite_holds)) {
      return false;
    }
    if (const std::function<void()>& work = stream.queue.front().work) {
      begin_work(stream.device);
      try {
        work();
      } catch (const Refusal& refusal) {
        fail_for_good(refusal);
      }
      end_work();
    }
    stream.queue.pop_front();
    stream.queries = 0;
    ++stream.finished;
    ++streams().clock;
  }
  return true;
}

void wait_for(Mark mark) {
  ++streams().blocked;
  const bool passed = streams().changed.wait_for(machine_lock(), std::chrono::minutes(1),
                                                 [&] { return advance(mark); });
  --streams().blocked;
  require(passed, cudaErrorTimeout, "the wait was for a stream that the test holds");
  throw_if_failed();
}

void query(Mark mark) {
  require(has_passed(mark) || (mark.stream->queries++ >= streams().delay && advance(mark)),
          cudaErrorNotReady, "device not ready");
  throw_if_failed();
}

void push(Stream& stream, Step step) {
  stream.queue.push_back(std::move(step));
  advance({&stream, stream.end().steps - (streams().delay < 0 ? 0 : kLongestQueue)});
}

void drain() {
  for (Stream& stream : streams().all) {
    advance(stream.end());
  }
}

template <class Change>
void control(const Change& change) {
  const std::scoped_lock lock(machine_lock());
  change();
  streams().changed.notify_all();
}

}  // namespace

void enqueue(cudaStream_t stream, std::function<void()> work) {
  Stream& found = stream_of(stream, current_device());
  require(found.device == current_device(), cudaErrorInvalidResourceHandle,
          "the stream is not the current device's");
  push(found, {std::move(work)});
}

void finish_stream(cudaStream_t stream) {
  wait_for(stream_of(stream, current_device()).end());
}

void finish_device(int device) {
  // First, since streams and work may be added during a wait.
  std::vector<Mark> ends;
  for (Stream& stream : streams().all) {
    if (stream.device == device) {
      ends.push_back(stream.end());
    }
  }
  std::ranges::for_each(ends, wait_for);
}

void jitter() {
  if (!streams().jitters) {
    return;
  }
  for (Stream& stream : streams().all) {
    if (!stream.queue.empty() && streams().random() % 8 == 0) {
      advance({&stream, stream.finished + 1});
    }
  }
}

void reset_streams() {
  streams().delay = kUsualDelay;
  streams().jitters = false;
  streams().all_held = false;
  for (Stream& stream : streams().all) {
    stream.held = false;
  }
  drain();
  streams().changed.notify_all();
}

}  // namespace sim

using namespace sim;

cudaError_t cudaDeviceSynchronize() {
  return enter_runtime(__func__, [] { finish_device(current_device()); });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* pStream, unsigned flags, int) {
  return enter_runtime(__func__, [&] {
    require(flags == cudaStreamNonBlocking, cudaErrorInvalidValue,
            "streams that wait for the default one are not simulated");
    streams().all.push_back({current_device()});
    *pStream = reinterpret_cast<cudaStream_t>(&streams().all.back());
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return enter_runtime(__func__, [&] {
    require(stream != nullptr, cudaErrorInvalidResourceHandle, "that is the default stream");
    stream_of(stream, current_device()).destroyed = true;
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return enter_runtime(__func__, [&] { query(stream_of(stream, current_device()).end()); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return enter_runtime(__func__, [&] { finish_stream(stream); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return enter_runtime(__func__, [&] {
    push(stream_of(stream, current_device()), {.after = event_of(event).mark});
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return enter_runtime(__func__, [&] {
    auto made =
        std::make_unique<Event>(Event{current_device(), (flags & cudaEventDisableTiming) == 0});
    *event = reinterpret_cast<cudaEvent_t>(made.get());
    streams().events[*event] = std::move(made);
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return enter_runtime(__func__, [&] {
    event_of(event);
    streams().events.erase(event);
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return enter_runtime(__func__, [&] {
    Event& found = event_of(event);
    Stream& on = stream_of(stream, current_device());
    require(found.device == on.device, cudaErrorInvalidResourceHandle,
            "the event and the stream are on different devices");
    found.time = std::make_shared<std::int64_t>();
    push(on, {[time = found.time] { *time = streams().clock; }});
    found.mark = on.end();
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return enter_runtime(__func__, [&] { query(event_of(event).mark); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return enter_runtime(__func__, [&] { wait_for(event_of(event).mark); });
}

// Each step takes ten microseconds.
cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  return enter_runtime(__func__, [&] {
    const Event& first = event_of(start);
    const Event& last = event_of(end);
    require(first.timing && last.timing && first.time && last.time && first.device == last.device,
            cudaErrorInvalidResourceHandle, "both events must be recorded, with timing");
    require(has_passed(first.mark) && has_passed(last.mark), cudaErrorNotReady, "device not ready");
    *ms = static_cast<float>(*last.time - *first.time) / 100;
  });
}

void hr_sim_set_delay(int queries) {
  control([&] { streams().delay = queries; });
}

void hr_sim_set_jitter(std::uint64_t seed) {
  control([&] {
    streams().jitters = seed != 0;
    streams().random.seed(seed);
  });
}

void hr_sim_hold(int device, void* stream, bool held) {
  control([&] { stream_of(stream, device).held = held; });
}

void hr_sim_hold_all(bool held) {
  control([&] { streams().all_held = held; });
}

void hr_sim_step(int device, void* stream, int steps) {
  control([&] {
    Stream& found = stream_of(stream, device);
    advance({&found, std::min(found.finished + steps, found.end().steps)}, true);
  });
}

void hr_sim_drain() {
  control(drain);
}

std::int64_t hr_sim_queued(int device, void* stream) {
  const std::scoped_lock lock(machine_lock());
  return std::ssize(stream_of(stream, device).queue);
}

int hr_sim_blocked_threads() {
  const std::scoped_lock lock(machine_lock());
  return streams().blocked;
}

void hr_sim_enqueue(int device, void* stream, void (*work)(void*), void* argument) {
  control([&] { push(stream_of(stream, device), {[=] { work(argument); }}); });
}
