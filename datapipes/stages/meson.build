sources += files(
  'batch.cpp',
  'filter.cpp',
  'map.cpp',
  'shuffle.cpp',
)
