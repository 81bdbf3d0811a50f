sources += files(
  'file.cpp',
  'folder.cpp',
  'inflate.cpp',
  'path.cpp',
)
