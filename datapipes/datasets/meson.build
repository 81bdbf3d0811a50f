sources += files(
  'image_folder.cpp',
  'layout.cpp',
  'open.cpp',
  'sources.cpp',
)
