sources += files(
  'blocks.cpp',
  'dims.cpp',
  'dtype.cpp',
  'geometry.cpp',
  'layout.cpp',
  'memory.cpp',
  'promotion.cpp',
  'scalar.cpp',
  'sparse.cpp',
  'storage.cpp',
  'strided_copy.cpp',
  'tensor.cpp',
)
