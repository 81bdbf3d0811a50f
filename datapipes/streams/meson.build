sources += files(
  'compression.cpp',
  'decoders.cpp',
  'decompressor.cpp',
  'expansion.cpp',
  'frames.cpp',
  'inflate.cpp',
  'memory.cpp',
  'packing.cpp',
  'zip_member.cpp',
)
