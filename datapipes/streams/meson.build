sources += files(
  'compression.cpp',
  'inflate.cpp',
  'packing.cpp',
)
