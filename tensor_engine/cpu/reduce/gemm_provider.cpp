#include "tensor_engine/cpu/reduce/gemm_provider.h"

#include <atomic>

#include "base/plugin.h"
#include "tensor_engine/cpu/reduce/gemm_avx512.h"

namespace hr::cpu {
namespace {

std::atomic<const GemmProvider*> library = nullptr;

template <int kType>
void multiply(const GemmCall& call) {
  if (kType != 0 || !multiply_in_avx512(call)) {
    library.load()->multiply[kType](call);
  }
}

constexpr GemmProvider kProvider{{multiply<0>, multiply<1>, multiply<2>, multiply<3>}};

}  // namespace

const GemmProvider& gemm_provider() {
  if (library == nullptr) {
    library = reinterpret_cast<decltype(&headrace_gemm_provider_1)>(
        plugin_entry("gemm", "headrace_gemm_provider_1", "matrix products"))();
  }
  return kProvider;
}

}  // namespace hr::cpu
