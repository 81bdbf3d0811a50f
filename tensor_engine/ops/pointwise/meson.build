definitions += files(
  'arithmetic.cpp',
  'comparisons.cpp',
  'complex.cpp',
  'copying.cpp',
  'division.cpp',
  'logic.cpp',
  'powers.cpp',
  'rounding.cpp',
  'selection.cpp',
  'special.cpp',
  'trigonometry.cpp',
)
sources += files('kernel.cpp')
kernel_headers += files('../../elements/functors.h')
