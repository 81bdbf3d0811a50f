sources += files(
  'call.cpp',
  'examples.cpp',
  'export.cpp',
  'layers.cpp',
  'model.cpp',
  'pointwise.cpp',
  'reductions.cpp',
  'sequences.cpp',
  'shapes.cpp',
)
