#include "tensor_engine/cpu/steps/update.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include <algorithm>

#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/parallel.h"

namespace hr::cpu {
namespace {

/// The moments of a dead unit decay until they are denormal, and rounding then keeps them there.
/// Many x86 processors take a hundred times as long over such a number.
class NoDenormals {
#ifdef __x86_64__
 public:
  NoDenormals() { _mm_setcsr(before_ | kFlushResults | kFlushOperands); }
  NoDenormals(const NoDenormals&) = delete;
  NoDenormals& operator=(const NoDenormals&) = delete;
  ~NoDenormals() { _mm_setcsr(before_); }

 private:
  static constexpr unsigned kFlushResults = 0x8000;
  static constexpr unsigned kFlushOperands = 0x40;

  unsigned before_ = _mm_getcsr();
#endif
};

template <class T>
void run_directly(const StepJob& job, std::int64_t from, std::int64_t count) {
  std::array<T*, kStepArrays> arrays{};
  for (std::size_t k = 0; k < kStepArrays; ++k) {
    arrays[k] = job.data[k] == nullptr ? nullptr : reinterpret_cast<T*>(job.data[k]) + from;
  }
  apply_rule(*job.settings, arrays, count);
}

void run_widened(const StepJob& job, std::int64_t from, std::int64_t count) {
  constexpr std::int64_t kTile = 1024;
  std::array<std::array<float, kTile>, kStepArrays> tiles;
  std::array<float*, kStepArrays> arrays{};
  for (std::int64_t at = from; at < from + count; at += kTile) {
    const std::int64_t length = std::min(kTile, from + count - at);
    for (std::size_t k = 0; k < kStepArrays; ++k) {
      if (job.data[k] != nullptr) {
        arrays[k] = tiles[k].data();
        convert(arrays[k], DType::float32, job.data[k] + 2 * at, job.dtype, length);
      }
    }
    apply_rule(*job.settings, arrays, length);
    for (std::size_t k = 0; k < kStepArrays; ++k) {
      if (job.data[k] != nullptr && k != kGradient) {
        convert(job.data[k] + 2 * at, job.dtype, arrays[k], DType::float32, length);
      }
    }
  }
}

}  // namespace

void run_jobs(std::span<const StepJob> jobs) {
  // Threads part at whole cache lines of a large parameter, mostly.
  constexpr std::int64_t kBlock = 64;
  const std::int64_t total = jobs.empty() ? 0 : jobs.back().end;
  parallel_for((total + kBlock - 1) / kBlock, kGrain / kBlock, [&](std::int64_t a, std::int64_t b) {
    [[maybe_unused]] const NoDenormals flushed;
    const std::int64_t begin = a * kBlock;
    const std::int64_t end = b * kBlock;
    for (auto job = std::ranges::upper_bound(jobs, begin, {}, &StepJob::end);
         job != jobs.end() && job->begin < end; ++job) {
      const std::int64_t from = std::max(begin, job->begin);
      const auto run = job->dtype == DType::float32   ? run_directly<float>
                       : job->dtype == DType::float64 ? run_directly<double>
                                                      : run_widened;
      run(*job, from - job->begin, std::min(end, job->end) - from);
    }
  });
}

}  // namespace hr::cpu
