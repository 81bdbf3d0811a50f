sources += files(
  'batch.cpp',
  'decode.cpp',
  'files.cpp',
  'filter.cpp',
  'group.cpp',
  'map.cpp',
  'read_archives.cpp',
  'shuffle.cpp',
  'subset.cpp',
)
