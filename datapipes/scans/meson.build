sources += files(
  'identity.cpp',
  'scan_cache.cpp',
)
