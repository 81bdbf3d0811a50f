sources += files(
  'cache_entry.cpp',
  'identity.cpp',
  'local_bytes.cpp',
  'location.cpp',
  'parallel.cpp',
  'scan_cache.cpp',
  'string_table.cpp',
)
