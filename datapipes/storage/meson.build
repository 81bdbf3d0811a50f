sources += files(
  'access.cpp',
  'file.cpp',
  'folder.cpp',
  'path.cpp',
)
