sources += files(
  'blocks.cpp',
  'compression.cpp',
  'decoders.cpp',
  'decompressor.cpp',
  'expansion.cpp',
  'frames.cpp',
  'inflate.cpp',
  'memory.cpp',
  'packing.cpp',
  'read_ahead.cpp',
  'zip_member.cpp',
)
