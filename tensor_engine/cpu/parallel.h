/// The engine's threads.
#pragma once

#include <cstdint>

namespace hr {

/// How many threads one operator may use, the caller's included. It governs GEMM too.
int get_num_threads();
void set_num_threads(int count);

namespace cpu {

/// Fewer elements of cheap work than this are not worth a second thread.
inline constexpr std::int64_t kGrain = 32768;

void run_in_parallel(std::int64_t count, std::int64_t grain, const void* closure,
                     void (*run)(const void* closure, std::int64_t begin, std::int64_t end));

/// Calls `body(begin, end)` for ranges that cover [0, count), mostly of `grain` or more. The cuts
/// depend on the number of threads, so results must not. An exception reaches the caller. `body`
/// calls no operator. It is safe in a forked child, where it may use one thread.
template <class Body>
void parallel_for(std::int64_t count, std::int64_t grain, const Body& body) {
  if (count > grain) {
    run_in_parallel(count, grain, &body, [](const void* closure, std::int64_t a, std::int64_t b) {
      (*static_cast<const Body*>(closure))(a, b);
    });
  } else if (count > 0) {
    body(std::int64_t{0}, count);
  }
}

}  // namespace cpu
}  // namespace hr
