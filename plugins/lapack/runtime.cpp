/// What LAPACK and BLIS expect around them. These definitions take the place of the archives' own.
#include <blis.h>

#include <algorithm>
#include <cstddef>

extern "C" {

/// LAPACK's own prints and ends the process. The routine still reports the argument in `info`.
/// It has another name here, since blis.h would export it, and any other xerbla could then take
/// its place.
void ignore_bad_argument() __asm__("xerbla_");
void ignore_bad_argument() {}

/// Fortran's `a // b`, cut or padded to `length`. LAPACK needs nothing else of libgfortran.
void _gfortran_concat_string(std::size_t length, char* result, std::size_t a_length, const char* a,
                             std::size_t b_length, const char* b) {
  char* const end = result + length;
  char* next = std::copy_n(a, std::min(a_length, length), result);
  next = std::copy_n(b, std::min<std::size_t>(b_length, end - next), next);
  std::fill(next, end, ' ');
}

arch_t __real_bli_cpuid_query_id();

/// BLIS gives a processor newer than itself plain C kernels, though most can run Haswell's.
arch_t __wrap_bli_cpuid_query_id() {
  const arch_t found = __real_bli_cpuid_query_id();
#if defined(__x86_64__) && defined(BLIS_CONFIG_HASWELL)
  if (found == BLIS_ARCH_GENERIC && __builtin_cpu_supports("avx2") &&
      __builtin_cpu_supports("fma")) {
    return BLIS_ARCH_HASWELL;
  }
#endif
  return found;
}

}  // extern "C"

namespace hr::cpu::fortran {

void start_blas() {
  bli_init();
  // Its checks end the process, and the caller has made them.
  bli_error_checking_level_set(BLIS_NO_ERROR_CHECKING);
}

}  // namespace hr::cpu::fortran
