#include "tensor_engine/cpu/steps/update.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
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

/// An update as arrays of real numbers, which are the numbers [begin, end) of the whole step.
struct Job {
  const StepSettings* settings;
  DType dtype;
  std::array<std::byte*, kStepArrays> data;
  std::int64_t begin;
  std::int64_t end;
};

Job job_of(const Update& update, std::int64_t begin) {
  const Tensor& parameter = update.tensors[kParameter];
  const std::int64_t count = parameter.numel() * (is_complex(parameter.dtype()) ? 2 : 1);
  Job job{&update.settings, real_dtype(parameter.dtype()), {}, begin, begin + count};
  for (std::size_t k = 0; k < kStepArrays; ++k) {
    job.data[k] = update.tensors[k].defined() ? update.tensors[k].raw_data() : nullptr;
  }
  return job;
}

template <class T>
void run_directly(const Job& job, std::int64_t from, std::int64_t count) {
  std::array<T*, kStepArrays> arrays{};
  for (std::size_t k = 0; k < kStepArrays; ++k) {
    arrays[k] = job.data[k] == nullptr ? nullptr : reinterpret_cast<T*>(job.data[k]) + from;
  }
  apply_rule(*job.settings, arrays, count);
}

void run_widened(const Job& job, std::int64_t from, std::int64_t count) {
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

void run_jobs(std::span<const Job> jobs) {
  // Threads part at whole cache lines of a large parameter, mostly.
  constexpr std::int64_t kBlock = 64;
  const std::int64_t total = jobs.empty() ? 0 : jobs.back().end;
  parallel_for((total + kBlock - 1) / kBlock, kGrain / kBlock, [&](std::int64_t a, std::int64_t b) {
    [[maybe_unused]] const NoDenormals flushed;
    const std::int64_t begin = a * kBlock;
    const std::int64_t end = b * kBlock;
    for (auto job = std::ranges::upper_bound(jobs, begin, {}, &Job::end);
         job != jobs.end() && job->begin < end; ++job) {
      const std::int64_t from = std::max(begin, job->begin);
      const auto run = job->dtype == DType::float32   ? run_directly<float>
                       : job->dtype == DType::float64 ? run_directly<double>
                                                      : run_widened;
      run(*job, from - job->begin, std::min(end, job->end) - from);
    }
  });
}

bool has_strides(const Tensor& tensor, const Dims& strides) {
  for (std::size_t d = 0; d < strides.size(); ++d) {
    if (tensor.shape()[d] > 1 && tensor.strides()[d] != strides[d]) {
      return false;
    }
  }
  return true;
}

/// Whether the tensor can be used where it lies, if the update runs in the order of `strides`.
bool is_ready(const Update& update, std::size_t k, const Dims& strides) {
  const Tensor& tensor = update.tensors[k];
  return !tensor.defined() ||
         (has_strides(tensor, strides) &&
          (k != kGradient || overlap(tensor, update.tensors[kParameter]) != Overlap::some));
}

void run_alone(const Update& update, const Dims& strides) {
  Update staged = update;
  for (std::size_t k = 0; k < kStepArrays; ++k) {
    if (!is_ready(update, k, strides)) {
      staged.tensors[k] = allocate(update.tensors[k].shape(), strides, update.tensors[k].dtype());
      copy(staged.tensors[k], update.tensors[k]);
    }
  }
  run_jobs(std::array{job_of(staged, 0)});
  for (std::size_t k = 0; k < kStepArrays; ++k) {
    if (k != kGradient && !staged.tensors[k].is_same(update.tensors[k])) {
      copy(update.tensors[k], staged.tensors[k]);
    }
  }
}

bool share_memory(std::span<const Job> jobs) {
  std::vector<std::pair<std::uintptr_t, std::uintptr_t>> extents;
  extents.reserve(jobs.size());
  for (const Job& job : jobs) {
    const auto first = reinterpret_cast<std::uintptr_t>(job.data[kParameter]);
    extents.emplace_back(
        first, first + static_cast<std::size_t>(job.end - job.begin) * item_size(job.dtype));
  }
  std::ranges::sort(extents);
  return std::ranges::adjacent_find(extents, [](const auto& a, const auto& b) {
           return a.second > b.first;
         }) != extents.end();
}

}  // namespace

void update(std::span<const Update> updates) {
  std::vector<Job> jobs;
  jobs.reserve(updates.size());
  for (const Update& each : updates) {
    if (each.tensors[kParameter].numel() == 0) {
      continue;
    }
    const Dims strides = strides_like(each.tensors[kParameter]);
    bool ready = true;
    for (std::size_t k = 0; k < kStepArrays; ++k) {
      ready = ready && is_ready(each, k, strides);
    }
    if (ready) {
      jobs.push_back(job_of(each, jobs.empty() ? 0 : jobs.back().end));
    } else {
      run_alone(each, strides);
    }
  }
  if (!share_memory(jobs)) {
    run_jobs(jobs);
    return;
  }
  for (Job& job : jobs) {
    job.end -= std::exchange(job.begin, 0);
    run_jobs({&job, 1});
  }
}

}  // namespace hr::cpu
