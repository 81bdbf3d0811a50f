sources += files(
  'access.cpp',
  'file.cpp',
  'folder.cpp',
  'local_file.cpp',
  'named_pipe.cpp',
  'output.cpp',
  'path.cpp',
  'prefetch.cpp',
  'read_ahead.cpp',
  'remote_folder.cpp',
)
