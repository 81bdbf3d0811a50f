/// Matrix products from BLIS. It is built without threads and linked in with its symbols hidden,
/// so it meets neither the BLAS nor the thread pool of any other library in the process.
#include <blis.h>

#include <complex>

#include "tensor_engine/cpu/reduce/gemm_abi.h"

namespace hr::cpu {
namespace {

/// BLIS's `y += alpha * x` does nothing if alpha is zero. Products call it with an element of a
/// factor as alpha, and would lose the NaN that zero times NaN or infinity makes.
template <class T>
struct Axpy {
  static void run(conj_t conjugate, dim_t count, T* alpha, T* x, inc_t x_step, T* y, inc_t y_step,
                  cntx_t* context) {
    if (*alpha != T()) {
      original(conjugate, count, alpha, x, x_step, y, y_step, context);
      return;
    }
    for (dim_t i = 0; i < count; ++i) {
      y[i * y_step] += T() * x[i * x_step];
    }
  }

  static void install(num_t type, cntx_t* context) {
#ifdef BLIS_NUM_LEVEL1V_KERS
    func_t* kernels = bli_cntx_get_l1v_kers(BLIS_AXPYV_KER, context);
#else  // From BLIS 1.0 on.
    auto* kernels = const_cast<func_t*>(bli_cntx_get_ukrs(BLIS_AXPYV_KER, context));
#endif
    original = reinterpret_cast<decltype(original)>(bli_func_get_dt(type, kernels));
    bli_func_set_dt(reinterpret_cast<void_fp>(&run), type, kernels);
  }

  static inline decltype(&run) original = nullptr;
};

/// BLIS gives a processor newer than itself plain C kernels, though most can run Haswell's.
cntx_t* best_context() {
#if defined(__x86_64__) && defined(BLIS_CONFIG_HASWELL)
  if (bli_arch_query_id() == BLIS_ARCH_GENERIC && __builtin_cpu_supports("avx2") &&
      __builtin_cpu_supports("fma")) {
    return const_cast<cntx_t*>(bli_gks_lookup_nat_cntx(BLIS_ARCH_HASWELL));
  }
#endif
  return const_cast<cntx_t*>(bli_gks_query_cntx());
}

cntx_t* context() {
  static cntx_t* const chosen = [] {
    bli_init();
    // Its checks end the process, and the caller has made them.
    bli_error_checking_level_set(BLIS_NO_ERROR_CHECKING);
    cntx_t* best = best_context();
    Axpy<float>::install(BLIS_FLOAT, best);
    Axpy<double>::install(BLIS_DOUBLE, best);
    Axpy<std::complex<float>>::install(BLIS_SCOMPLEX, best);
    Axpy<std::complex<double>>::install(BLIS_DCOMPLEX, best);
    return best;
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
