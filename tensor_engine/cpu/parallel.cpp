#include "tensor_engine/cpu/parallel.h"

#include <fmt/core.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <future>
#include <memory>
#include <mutex>
#include <vector>

#include "base/cpu_count.h"
#include "base/error.h"

namespace hr {
namespace {

// Note [The engine's threads]
// A loop runs in its caller's TBB arena, so one in a loader's thread stays among that loader's
// threads. It makes no more tasks than it may use threads, and they take ranges from a counter: a
// thread that is slow to wake delays nobody. TBB starts its threads at the first such loop, and
// they sleep soon after one.

constexpr int kMaxThreads = 1024;

/// 0 until it is asked for or set.
std::atomic<int> thread_count = 0;
std::atomic<bool> started = false;

/// TBB's threads are gone in a forked child, and may have held its locks.
std::atomic<bool> orphaned = false;

// Children mostly work side by side, as a loader's do, so each starts with one thread.
[[maybe_unused]] const int kAtFork = pthread_atfork(nullptr, nullptr, [] {
  orphaned = started.load();
  thread_count = 1;
});

thread_local bool inside_loop = false;

struct InsideLoop {
  InsideLoop() { inside_loop = true; }
  InsideLoop(const InsideLoop&) = delete;
  InsideLoop& operator=(const InsideLoop&) = delete;
  ~InsideLoop() { inside_loop = false; }
};

/// Launchers such as torchrun share out the cores through OMP_NUM_THREADS.
int default_count() {
  int count = 0;
  if (const char* text = std::getenv("OMP_NUM_THREADS")) {
    std::from_chars(text, text + std::strlen(text), count);
  }
  return std::min(count > 0 ? count : usable_cpu_count(), kMaxThreads);
}

/// More threads than cores need TBB's limit lifted, and an arena with room for them.
struct WideArena {
  explicit WideArena(int threads)
      : limit(tbb::global_control::max_allowed_parallelism, static_cast<std::size_t>(threads)),
        arena(threads) {
    arena.initialize();
  }

  tbb::global_control limit;
  tbb::task_arena arena;
};

std::shared_ptr<WideArena> wide_arena(int threads) {
  // Never freed, since threads may call operators while the program ends.
  static auto* const kept = new std::shared_ptr<WideArena>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (!*kept || (*kept)->arena.max_concurrency() < threads) {
    // TBB heeds the lowest limit that exists, and prints a warning if an arena asks for more.
    kept->reset();
    *kept = std::make_shared<WideArena>(threads);
  }
  return *kept;
}

}  // namespace

int get_num_threads() {
  int count = thread_count.load(std::memory_order_relaxed);
  if (count == 0) {
    thread_count.compare_exchange_strong(count, default_count());
    count = thread_count;
  }
  return orphaned ? 1 : count;
}

void set_num_threads(int count) {
  if (count < 1 || count > kMaxThreads) {
    throw Error(
        fmt::format("set_num_threads takes a number from 1 to {}, not {}", kMaxThreads, count));
  }
  thread_count = count;
}

void cpu::run_in_parallel(std::int64_t count, std::int64_t grain, const void* closure,
                          void (*run)(const void* closure, std::int64_t begin, std::int64_t end)) {
  grain = std::max<std::int64_t>(grain, 1);
  const int threads = inside_loop ? 1 : get_num_threads();
  const std::int64_t most_ranges = (count - 1) / grain + 1;
  const auto tasks = static_cast<int>(std::min<std::int64_t>(threads, most_ranges));
  if (tasks <= 1) {
    run(closure, 0, count);
    return;
  }
  started = true;
  const std::int64_t length = (count - 1) / std::min<std::int64_t>(most_ranges, 8 * tasks) + 1;
  // Helpers take from the back, so that from call to call a core meets what its cache holds.
  const std::int64_t ranges = (count - 1) / length + 1;
  std::atomic<std::int64_t> taken = 0;
  std::atomic<std::int64_t> back = ranges;
  const auto task = [&](int number) {
    const InsideLoop inside;
    for (std::int64_t front = 0; taken++ < ranges;) {
      const std::int64_t begin = (number == 0 ? front++ : --back) * length;
      run(closure, begin, std::min(count, begin + length));
    }
  };
#ifdef __SANITIZE_THREAD__
  // ThreadSanitizer cannot see libtbb hand a task over, so it checks the loops on plain threads.
  std::vector<std::future<void>> others;
  for (int number = 1; number < tasks; ++number) {
    others.push_back(std::async(std::launch::async, task, number));
  }
  task(0);
  for (std::future<void>& other : others) {
    other.get();
  }
  return;
#endif
  const auto all_tasks = [&] { tbb::parallel_for(0, tasks, task, tbb::simple_partitioner()); };
  static const int cores = tbb::info::default_concurrency();
  if (tasks > cores) {
    wide_arena(threads)->arena.execute(all_tasks);
  } else {
    tbb::this_task_arena::isolate(all_tasks);
  }
}

}  // namespace hr
