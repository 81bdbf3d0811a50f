sources += files(
  'core/dims.cpp',
  'core/dtype.cpp',
  'core/storage.cpp',
  'core/strided_copy.cpp',
  'core/tensor.cpp',
)
