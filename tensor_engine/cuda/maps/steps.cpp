#include "tensor_engine/cuda/maps/steps.h"

#include <fmt/core.h>

#include <algorithm>

#include "tensor_engine/cuda/kernels/steps.h"
#include "tensor_engine/cuda/launch.h"
#include "tensor_engine/cuda/maps/names.h"

namespace hr::cuda {
namespace {

using cpu::StepJob;
using StepJobs = std::span<const StepJob>;

/// Launches the jobs at the front that are `alike` the first, and returns the rest.
template <class Rule, class Alike>
StepJobs launch_some(StepJobs jobs, const Rule& rule, const double* factor, const Alike& alike) {
  static Kernels kernels("tensor_engine/cuda/kernels/steps.h");
  const DType dtype = jobs[0].dtype;
  const Kernel kernel = kernels.get(variant(dtype), [&] {
    return fmt::format("run_jobs<{}, {}, {}>", type_name(typeid(Rule)), type_name(dtype),
                       Rule::kArrays == 1 ? "0" : "0, 1, 2, 3, 4");
  });
  gpu::Jobs<Rule> batch{rule, factor};
  unsigned blocks = 0;
  for (const StepJob& job : jobs) {
    if (batch.size == batch.kMost || job.dtype != dtype || (batch.size > 0 && !alike(job))) {
      break;
    }
    std::copy_n(job.data.begin(), Rule::kArrays, batch.data[batch.size]);
    batch.counts[batch.size] = job.end - job.begin;
    batch.first_blocks[batch.size++] = blocks;
    blocks += static_cast<unsigned>((job.end - job.begin + gpu::kChunk - 1) / gpu::kChunk);
  }
  launch(kernel, {{blocks}, {256}}, batch);
  return jobs.subspan(static_cast<std::size_t>(batch.size));
}

template <class T>
StepJobs step_some(StepJobs jobs) {
  const cpu::StepSettings& settings = *jobs[0].settings;
  const bool has_first = jobs[0].data[cpu::kFirst] != nullptr;
  const gpu::StepRule<T> rule{.rate = T(settings.rate),
                              .weight_decay = T(settings.weight_decay),
                              .shrink = T(settings.shrink),
                              .mean_keeps = T(settings.mean_decay),
                              .mean_takes = T(1 - settings.mean_decay),
                              .square_keeps = T(settings.square_decay),
                              .square_takes = T(1 - settings.square_decay),
                              .momentum = T(settings.momentum),
                              .intake = T(settings.intake),
                              .root_scale = T(settings.root_scale),
                              .eps = T(settings.eps),
                              .is_sgd = settings.rule == cpu::Rule::sgd,
                              .is_adam = settings.rule == cpu::Rule::adam,
                              .has_first = has_first,
                              .nesterov = settings.nesterov,
                              .maximize = settings.maximize};
  return launch_some(jobs, rule, nullptr, [&](const StepJob& job) {
    return *job.settings == settings && (job.data[cpu::kFirst] != nullptr) == has_first;
  });
}

template <class T>
StepJobs scale_some(StepJobs jobs, const double* factor, float* found) {
  return launch_some(jobs, gpu::ScaleRule<T>{1, found}, factor,
                     [](const StepJob&) { return true; });
}

}  // namespace

void run_jobs(StepJobs jobs) {
  while (!jobs.empty()) {
    jobs = jobs[0].dtype == DType::float64 ? step_some<double>(jobs) : step_some<float>(jobs);
  }
}

void scale_jobs(StepJobs jobs, const double* factor, float* found) {
  while (!jobs.empty()) {
    jobs = (jobs[0].dtype == DType::float64 ? scale_some<double> : scale_some<float>)(jobs, factor,
                                                                                      found);
  }
}

}  // namespace hr::cuda
