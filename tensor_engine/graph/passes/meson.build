sources += files(
  'aliases.cpp',
  'layers.cpp',
  'layouts.cpp',
  'memory.cpp',
  'optimize.cpp',
  'simplify.cpp',
)
