/// Times the operators that one thread calls.
///
///   profiler::Profiler profile;
///   profile.start();
///   { const dispatch::Observed range("step"); train(); }
///   profile.stop();
///   std::cout << profiler::table(profile.averages());
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "tensor_engine/dispatch/modes.h"

namespace hr::profiler {

/// One call or range. Times are in microseconds, and `own` leaves out the events inside it.
struct Event {
  std::string name;
  std::vector<Dims> shapes;
  bool is_range = false;
  double start = 0;
  double total = 0;
  double own = 0;

  /// 0 for the profiler's thread. Events from elsewhere are drawn on a line for each number.
  int track = 0;
};

/// Where any thread may leave events, such as those of a remote call, until the profiler stops.
class Inbox {
 public:
  void add(std::vector<Event> events);
  std::vector<Event> take();

 private:
  std::mutex mutex_;
  std::vector<Event> events_;
};

/// The sums over the events of one name.
struct Average {
  std::string name;
  std::vector<Dims> shapes;
  std::int64_t count = 0;
  double total = 0;
  double own = 0;
};

/// It belongs to the thread that starts it, until that stops or destroys it. Kernels' helper
/// threads count as the time of their call.
class Profiler final : public dispatch::Observer {
 public:
  explicit Profiler(bool record_shapes = false) : record_shapes_(record_shapes) {}
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler() override;

  /// Throws Error if this thread is being observed already.
  void start();

  /// Throws Error unless this thread started it. Ranges that are still open end here.
  void stop();

  /// These throw Error while it runs.
  const std::vector<Event>& events() const;
  std::vector<Average> averages(bool by_shapes = false) const;

  /// JSON for chrome://tracing and Perfetto.
  std::string chrome_trace() const;

  bool records_shapes() const { return record_shapes_; }

  /// Of the present run.
  const std::shared_ptr<Inbox>& inbox();

  void begin(std::string_view name, const dispatch::Op* op, dispatch::Arguments arguments) override;
  void end(std::span<const Tensor> results) noexcept override;

 private:
  bool record_shapes_;
  bool running_ = false;
  int thread_ = 0;
  std::vector<Event> events_;
  std::vector<std::size_t> open_;
  std::shared_ptr<Inbox> inbox_;
};

/// The clock of events.
double now();

/// The first `limit` of `rows`, with their shares of the time of all.
std::string table(std::span<const Average> rows, std::size_t limit = 100);

}  // namespace hr::profiler
