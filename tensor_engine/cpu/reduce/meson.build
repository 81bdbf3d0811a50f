sources += files(
  'fold.cpp',
  'fold_kernels.cpp',
  'gemm.cpp',
  'gemm_avx512.cpp',
  'gemm_provider.cpp',
  'order.cpp',
  'random.cpp',
  'random_kernels.cpp',
  'scan.cpp',
)

# Highway's vectorised quicksort, which comes in the same package.
libraries += dependency('libhwy-contrib', method: 'pkg-config', include_type: 'system')
