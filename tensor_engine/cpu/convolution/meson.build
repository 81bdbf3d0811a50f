sources += files(
  'convolve.cpp',
  'on_dnnl.cpp',
  'patches.cpp',
  'pieces.cpp',
  'resample.cpp',
  'winograd.cpp',
  'winograd_steps.cpp',
)
