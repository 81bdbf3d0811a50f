sources += files(
  'archive.cpp',
  'entries.cpp',
  'links.cpp',
  'read_archives.cpp',
  'tar.cpp',
  'zip.cpp',
)
