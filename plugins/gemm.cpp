/// Matrix products from BLIS. It is built without threads and linked in with its symbols hidden,
/// so it meets neither the BLAS nor the thread pool of any other library in the process.
#include <blis.h>

#include "tensor_engine/cpu/reduce/gemm_abi.h"

namespace hr::cpu {
namespace {

/// BLIS gives a processor newer than itself plain C kernels, though most can run Haswell's.
cntx_t* context() {
  static cntx_t* const chosen = [] {
    bli_init();
    // Its checks end the process, and the caller has made them.
    bli_error_checking_level_set(BLIS_NO_ERROR_CHECKING);
#if defined(__x86_64__) && defined(BLIS_CONFIG_HASWELL)
    if (bli_arch_query_id() == BLIS_ARCH_GENERIC && __builtin_cpu_supports("avx2") &&
        __builtin_cpu_supports("fma")) {
      return const_cast<cntx_t*>(bli_gks_lookup_nat_cntx(BLIS_ARCH_HASWELL));
    }
#endif
    return const_cast<cntx_t*>(bli_gks_query_cntx());
  }();
  return chosen;
}

template <class T, auto kGemm, auto kGemv>
void multiply(const GemmCall& call) {
  auto* alpha = static_cast<T*>(const_cast<void*>(call.alpha));
  auto* beta = static_cast<T*>(const_cast<void*>(call.beta));
  auto* a = static_cast<T*>(call.a.data);
  auto* b = static_cast<T*>(call.b.data);
  auto* c = static_cast<T*>(call.c.data);
  if (call.n == 1 && !call.always_pack) {
    kGemv(BLIS_NO_TRANSPOSE, BLIS_NO_CONJUGATE, call.m, call.k, alpha, a, call.a.row_stride,
          call.a.column_stride, b, call.b.row_stride, beta, c, call.c.row_stride, context(),
          nullptr);
  } else if (call.m == 1 && !call.always_pack) {
    kGemv(BLIS_TRANSPOSE, BLIS_NO_CONJUGATE, call.k, call.n, alpha, b, call.b.row_stride,
          call.b.column_stride, a, call.a.column_stride, beta, c, call.c.column_stride, context(),
          nullptr);
  } else {
    rntm_t options;
    bli_rntm_init(&options);
    bli_rntm_set_l3_sup(!call.always_pack, &options);
    kGemm(BLIS_NO_TRANSPOSE, BLIS_NO_TRANSPOSE, call.m, call.n, call.k, alpha, a, call.a.row_stride,
          call.a.column_stride, b, call.b.row_stride, call.b.column_stride, beta, c,
          call.c.row_stride, call.c.column_stride, context(), &options);
  }
}

constexpr GemmProvider kProvider{{
    multiply<float, bli_sgemm_ex, bli_sgemv_ex>,
    multiply<double, bli_dgemm_ex, bli_dgemv_ex>,
    multiply<scomplex, bli_cgemm_ex, bli_cgemv_ex>,
    multiply<dcomplex, bli_zgemm_ex, bli_zgemv_ex>,
}};

}  // namespace
}  // namespace hr::cpu

const hr::cpu::GemmProvider* headrace_gemm_provider_1() {
  hr::cpu::context();
  return &hr::cpu::kProvider;
}
