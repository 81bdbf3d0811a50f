definitions += files(
  'filled.cpp',
  'ranges.cpp',
)
kernel_headers += files('../../elements/ranges.h')
