sources += files(
  'attention.cpp',
  'batch_norm.cpp',
  'call.cpp',
  'convolve.cpp',
  'pool.cpp',
  'products.cpp',
  'transform.cpp',
)
