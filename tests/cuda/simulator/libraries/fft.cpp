/// cuFFT, by the definition of the transform.

#include <algorithm>
#include <map>
#include <numbers>

#include "tests/cuda/simulator/libraries/fakes.h"

#pragma GCC visibility push(default)
#include <cufftXt.h>
#pragma GCC visibility pop

using namespace sim;

namespace {

constexpr auto enter_fft = enter_as<cufftResult>;

struct Plan : Handle {
  bool allocates = true;
  std::vector<Int> sizes;
  Int batch = 0;
  cudaDataType from{};
  cudaDataType to{};
  void* workspace = nullptr;
  std::size_t workspace_size = 0;
};

std::map<cufftHandle, Plan>& plans() {
  static auto* const kPlans = new std::map<cufftHandle, Plan>;
  return *kPlans;
}

Plan& plan_of(cufftHandle handle) {
  require(plans().contains(handle), CUFFT_INVALID_PLAN, "there is no such plan");
  return plans()[handle];
}

/// Along the dimension of size `n` whose stride is `step`.
void transform(std::vector<Complex>& all, Int n, Int step, int sign) {
  std::vector<Complex> roots(n);
  for (Int k = 0; k < n; ++k) {
    roots[k] = std::polar(1.0, sign * 2 * std::numbers::pi * k / n);
  }
  const std::vector<Complex> given = all;
  for (Int i = 0; i < std::ssize(all); ++i) {
    const Int frequency = i / step % n;
    all[i] = 0;
    for (Int k = 0; k < n; ++k) {
      all[i] += given[i + (k - frequency) * step] * roots[k * frequency % n];
    }
  }
}

void execute(const Plan& plan, void* input, void* output, int sign) {
  spoil(plan.workspace, plan.workspace_size);
  const Int n = plan.sizes.back();
  Int lines = plan.batch;
  for (std::size_t i = 0; i + 1 < plan.sizes.size(); ++i) {
    lines *= plan.sizes[i];
  }
  const Int read = is_complex(plan.to) ? n : n / 2 + 1;
  const Int written = is_complex(plan.from) ? n : n / 2 + 1;
  const Elements from(input, plan.from, lines * read);
  std::vector<Complex> all(lines * n);
  for (Int i = 0; i < lines * n; ++i) {
    const Int k = i % n;
    all[i] = k < read ? from[i / n * read + k] : std::conj(from[i / n * read + n - k]);
    require(is_complex(plan.to) || 2 * k % n != 0 || all[i].imag() == 0, cudaErrorUnknown,
            "the inverse to real numbers is undefined unless its input is Hermitian");
  }
  if (!is_complex(plan.to)) {
    spoil(input, lines * read * size_of(plan.from));
  }
  Int step = 1;
  for (auto size = plan.sizes.rbegin(); size != plan.sizes.rend(); step *= *size++) {
    transform(all, *size, step, sign);
  }
  const Elements to(output, plan.to, lines * written);
  for (Int i = 0; i < lines * written; ++i) {
    to.set(i, all[i / written * n + i % written]);
  }
}

}  // namespace

cufftResult cufftCreate(cufftHandle* handle) {
  static cufftHandle last = 0;
  return enter_fft(__func__, [&] { plans()[*handle = ++last]; });
}

cufftResult cufftDestroy(cufftHandle plan) {
  return enter_fft(__func__, [&] {
    plan_of(plan);
    plans().erase(plan);
  });
}

cufftResult cufftSetAutoAllocation(cufftHandle plan, int autoAllocate) {
  return enter_fft(__func__, [&] { plan_of(plan).allocates = autoAllocate != 0; });
}

cufftResult cufftXtMakePlanMany(cufftHandle plan, int rank, long long* n, long long* inembed,
                                long long /*istride*/, long long /*idist*/, cudaDataType inputtype,
                                long long* onembed, long long /*ostride*/, long long /*odist*/,
                                cudaDataType outputtype, long long batch, std::size_t* workSize,
                                cudaDataType executiontype) {
  return enter_fft(__func__, [&] {
    Plan& made = plan_of(plan);
    require(made.sizes.empty(), CUFFT_INVALID_PLAN, "the plan is made already");
    require(rank >= 1 && rank <= 3 && batch > 0 &&
                std::all_of(n, n + rank, [](Int size) { return size > 0; }),
            CUFFT_INVALID_SIZE, "the rank or a size is out of range");
    require(is_complex(executiontype) && real_type(inputtype) == real_type(executiontype) &&
                real_type(outputtype) == real_type(executiontype) &&
                (is_complex(inputtype) || is_complex(outputtype)),
            CUFFT_INVALID_TYPE, "those types do not go together");
    require(inembed == nullptr && onembed == nullptr && !made.allocates &&
                (is_complex(outputtype) || rank == 1),
            CUFFT_NOT_SUPPORTED, "that kind of plan is not simulated");
    made.sizes.assign(n, n + rank);
    made.batch = batch;
    made.from = inputtype;
    made.to = outputtype;
    *workSize = made.workspace_size = n[0] * batch * size_of(executiontype);
  });
}

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) {
  return enter_fft(__func__, [&] { plan_of(plan).stream = stream; });
}

cufftResult cufftSetWorkArea(cufftHandle plan, void* workArea) {
  return enter_fft(__func__, [&] { plan_of(plan).workspace = workArea; });
}

cufftResult cufftXtExec(cufftHandle plan, void* input, void* output, int direction) {
  return enter_fft(__func__, [&] {
    const Plan& made = plan_of(plan);
    require(!made.sizes.empty(), CUFFT_INVALID_PLAN, "the plan is not made");
    const Int alignment = 2 * size_of(real_type(made.from));
    require(reinterpret_cast<std::intptr_t>(input) % alignment == 0 &&
                reinterpret_cast<std::intptr_t>(output) % alignment == 0,
            CUFFT_INVALID_VALUE, "real data too must be aligned like complex numbers");
    // The direction of a real transform is implied.
    const int sign = made.from == made.to  ? direction
                     : is_complex(made.to) ? CUFFT_FORWARD
                                           : CUFFT_INVERSE;
    made.queue(CUFFT_INVALID_DEVICE, [=] { execute(made, input, output, sign); });
  });
}
