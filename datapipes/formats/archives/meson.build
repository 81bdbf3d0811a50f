sources += files(
  'archive.cpp',
  'archive_order.cpp',
  'library_entries.cpp',
  'linked.cpp',
  'links.cpp',
  'opening.cpp',
  'read_archives.cpp',
  'seekable.cpp',
  'tar.cpp',
  'tar_header.cpp',
  'zip.cpp',
  'zip_names.cpp',
)
