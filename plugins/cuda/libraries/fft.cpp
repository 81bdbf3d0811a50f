/// cuFFT.

#include <cufftXt.h>

#include <memory>

#include "plugins/cuda/libraries/sessions.h"

namespace hr::cuda {
namespace {

constexpr const char* kFft = "libcufft.so." HR_QUOTE(CUFFT_VER_MAJOR);

void must(cufftResult status, const char* call) {
  if (status == CUFFT_SUCCESS) {
    return;
  }
  constexpr std::array kCauses{"",
                               "an invalid plan",
                               "out of memory",
                               "an invalid type",
                               "an invalid value",
                               "an internal error",
                               "it failed to run",
                               "it could not be initialised",
                               "this size is not supported"};
  throw Failure(std::string(call) + ": " + (status < kCauses.size() ? kCauses[status] : "failed") +
                    " (status " + std::to_string(status) + ")",
                status == CUFFT_ALLOC_FAILED);
}

struct Plan {
  Plan() { HR_CALL(kFft, cufftCreate, &handle); }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  // It fails only for a handle that is not a plan's.
  ~Plan() { (void)destroy(handle); }

  decltype(&cufftDestroy) destroy = HR_SYMBOL(kFft, cufftDestroy);
  cufftHandle handle = 0;
  std::size_t workspace_size = 0;
};

bool is_real(DType dtype) {
  return dtype < DType::complex64;
}

std::unique_ptr<Plan> make_plan(Transform transform) {
  auto plan = std::make_unique<Plan>();
  HR_CALL(kFft, cufftSetAutoAllocation, plan->handle, 0);
  HR_CALL(kFft, cufftXtMakePlanMany, plan->handle, transform.rank, transform.sizes.data(), nullptr,
          1, 1, data_type(transform.from), nullptr, 1, 1, data_type(transform.to), transform.batch,
          &plan->workspace_size, data_type(is_real(transform.to) ? transform.from : transform.to));
  return plan;
}

/// A plan holds tables on the device, so not many are kept.
using Session = PlanCache<Transform, std::unique_ptr<Plan>, 256>;

}  // namespace

Status NvidiaLibraries::transform(LibraryCall& call, const Transform& transform, void* from,
                                  void* to, bool inverse) {
  return attempt(call.stream.device, [&] {
    Lease<Session> plans(call);
    const std::unique_ptr<Plan>* known = plans->find(transform);
    const Plan& plan = *(known != nullptr ? *known : plans->keep(transform, make_plan(transform)));
    HR_CALL(kFft, cufftSetStream, plan.handle, native(call.stream));
    HR_CALL(kFft, cufftSetWorkArea, plan.handle, workspace(call, plan.workspace_size));
    HR_CALL(kFft, cufftXtExec, plan.handle, from, to, inverse ? CUFFT_INVERSE : CUFFT_FORWARD);
  });
}

}  // namespace hr::cuda
