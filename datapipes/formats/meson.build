sources += files(
  'archive.cpp',
  'entries.cpp',
  'image_folder.cpp',
  'layout.cpp',
  'links.cpp',
  'tar.cpp',
  'webdataset.cpp',
  'zip.cpp',
)
