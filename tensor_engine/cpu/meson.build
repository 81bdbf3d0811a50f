sources += files(
  'convert.cpp',
  'copy.cpp',
  'lanes.cpp',
  'map.cpp',
  'parallel.cpp',
  'plan.cpp',
  'simd.cpp',
  'tiles.cpp',
  'vector_math.cpp',
)
subdir('reduce')
subdir('indexing')
