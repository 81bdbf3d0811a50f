#include "tensor_engine/ops/steps/update.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "tensor_engine/cpu/steps/update.h"
#include "tensor_engine/cuda/maps/steps.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using cpu::kGradient;
using cpu::kParameter;
using cpu::kStepArrays;
using Job = cpu::StepJob;

Job job_of(const Update& update, std::int64_t begin) {
  const Tensor& parameter = update.tensors[kParameter];
  const std::int64_t count = parameter.numel() * (is_complex(parameter.dtype()) ? 2 : 1);
  Job job{&update.settings, real_dtype(parameter.dtype()), {}, begin, begin + count};
  for (std::size_t k = 0; k < kStepArrays; ++k) {
    job.data[k] = update.tensors[k].defined() ? update.tensors[k].raw_data() : nullptr;
  }
  return job;
}

void run_jobs(std::span<const Job> jobs, Device device) {
  const dispatch::Scoped here(working_device(), device);
  (device.is_cpu() ? cpu::run_jobs : cuda::run_jobs)(jobs);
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
      staged.tensors[k] = allocate(update.tensors[k].shape(), strides, update.tensors[k].dtype(),
                                   update.tensors[k].device());
      device::copy(staged.tensors[k], update.tensors[k]);
    }
  }
  run_jobs(std::array{job_of(staged, 0)}, update.tensors[kParameter].device());
  for (std::size_t k = 0; k < kStepArrays; ++k) {
    if (k != kGradient && !staged.tensors[k].is_same(update.tensors[k])) {
      device::copy(update.tensors[k], staged.tensors[k]);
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

/// Those of the updates that are on `device`.
void update_on(Device device, std::span<const Update> updates) {
  std::vector<Job> jobs;
  jobs.reserve(updates.size());
  for (const Update& each : updates) {
    if (each.tensors[kParameter].numel() == 0 || each.tensors[kParameter].device() != device) {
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
    run_jobs(jobs, device);
    return;
  }
  for (Job& job : jobs) {
    job.end -= std::exchange(job.begin, 0);
    run_jobs({&job, 1}, device);
  }
}

void scale_alone(const Tensor& tensor, const Tensor& factor, const Tensor& found) {
  if (found.defined()) {
    masked_fill_(found, ~all(isfinite(tensor)), 1);
  }
  mul_(tensor, factor.device().is_cpu() ? factor : to(factor, tensor.device()));
}

}  // namespace

void update(std::span<const Update> updates) {
  std::vector<Device> done;
  for (const Update& each : updates) {
    const Device device = each.tensors[kParameter].device();
    if (std::ranges::find(done, device) == done.end()) {
      update_on(done.emplace_back(device), updates);
    }
  }
}

void scale_all(std::span<const Tensor> tensors, const Tensor& factor, const Tensor& found) {
  Tensors together;
  std::vector<Job> jobs;
  for (const Tensor& tensor : tensors) {
    if (!tensor.device().is_cpu() && tensor.device() == working_device() && !tensor.is_sparse() &&
        tensor.is_dense() && tensor.numel() > 0 && !tensor.storage()->read_only()) {
      jobs.push_back(job_of({{}, {together.emplace_back(tensor)}}, 0));
    } else {
      scale_alone(tensor, factor, found);
    }
  }
  if (share_memory(jobs)) {
    for (const Tensor& tensor : together) {
      scale_alone(tensor, factor, found);
    }
  } else if (!jobs.empty()) {
    const Tensor here = device::packed(
        factor.device().is_cpu() ? factor : to(factor, working_device()), DType::float64);
    cuda::scale_jobs(jobs, here.data<double>(), found.defined() ? found.data<float>() : nullptr);
    for (const Tensor& tensor : together) {
      tensor.storage()->bump_version();
    }
  }
}

}  // namespace hr::ops
