#include "tensor_engine/cpu/reduce/gemm_provider.h"

#include <atomic>

#include "tensor_engine/cpu/plugin.h"

namespace hr::cpu {
namespace {

std::atomic<const GemmProvider*> provider = nullptr;

}  // namespace

const GemmProvider& gemm_provider() {
  if (provider == nullptr) {
    provider = reinterpret_cast<decltype(&headrace_gemm_provider_1)>(
        plugin_entry("gemm", "headrace_gemm_provider_1", "matrix products"))();
  }
  return *provider;
}

}  // namespace hr::cpu
