/// GPUs, their streams and events, and which of them this thread's work goes to.
///
/// A `device` is a GPU's index, and -1 is this thread's current one. Whatever needs a GPU throws
/// an Error that says why if there is none.
#pragma once

#include "tensor_engine/cuda/runtime.h"

namespace hr::cuda {

/// It never throws.
bool is_available();

/// 0 until this thread chooses another.
int current_device();

/// Chooses this thread's GPU, for the other libraries in the process too.
void set_device(int device);

/// Chooses it for headrace alone, and returns the one before.
int exchange_device(int device);

/// `device` as the index of a GPU that exists.
int checked_device(int device);

/// Waits for all the work on that GPU.
void synchronize(int device = -1);

class Event;

/// A queue of work on one GPU. It is a name for that: streams live as long as the process.
class Stream {
 public:
  /// One that does not wait for the default stream. As in PyTorch, there are 32 for each GPU and
  /// priority, which are given out in turn. A negative `priority` is the high one.
  explicit Stream(int device = -1, int priority = 0);

  /// Any stream of a GPU that exists. It must outlive the memory that is used on it.
  explicit Stream(RawStream raw) : raw_(raw) {}

  /// A new one that nobody else is ever given.
  static Stream reserved(int device);

  RawStream raw() const { return raw_; }
  void* handle() const { return raw_.handle; }
  int device() const { return raw_.device; }
  int priority() const;

  /// Whether all its work is done.
  bool query() const;
  void synchronize() const;

  /// Later work on this stream waits for the event, or for the work that `other` has now.
  void wait_event(const Event& event) const;
  void wait_stream(const Stream& other) const;

  friend bool operator==(const Stream&, const Stream&) = default;

 private:
  RawStream raw_;
};

/// Where this thread's work on that GPU goes, and where it goes at first.
Stream current_stream(int device = -1);
Stream default_stream(int device = -1);

/// Makes it this thread's current stream on its GPU, and that GPU the current one.
void set_stream(const Stream& stream);

/// A point in a stream. One that was never recorded counts as passed.
class Event {
 public:
  Event() = default;
  explicit Event(EventOptions options) : options_(options) {}
  Event(Event&& other) noexcept;
  Event& operator=(Event&& other) noexcept;
  ~Event();

  /// Each time on the same GPU.
  void record(const Stream& stream = current_stream());

  bool query() const;
  void synchronize() const;

  /// In milliseconds. Both need `timing`, and must have passed.
  float elapsed_time(const Event& end) const;

  /// Null and -1 until it is recorded.
  void* handle() const { return raw_.handle; }
  int device() const { return raw_.device; }

 private:
  EventOptions options_;
  RawEvent raw_{-1, nullptr};
};

/// `exchange_device` until the end of the scope.
class [[nodiscard]] DeviceGuard {
 public:
  explicit DeviceGuard(int device);
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();

 private:
  int before_;
};

/// `set_stream` until the end of the scope.
class [[nodiscard]] StreamGuard {
 public:
  explicit StreamGuard(const Stream& stream);
  StreamGuard(const StreamGuard&) = delete;
  StreamGuard& operator=(const StreamGuard&) = delete;
  ~StreamGuard();

 private:
  DeviceGuard device_;
  RawStream before_;
};

}  // namespace hr::cuda
