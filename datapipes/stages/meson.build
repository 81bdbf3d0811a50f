sources += files(
  'batch.cpp',
  'files.cpp',
  'filter.cpp',
  'map.cpp',
  'shuffle.cpp',
  'subset.cpp',
)
