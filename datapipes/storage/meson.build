sources += files(
  'access.cpp',
  'file.cpp',
  'folder.cpp',
  'local_file.cpp',
  'output.cpp',
  'path.cpp',
  'prefetch.cpp',
)
