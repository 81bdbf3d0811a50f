groups += {
  'linalg': files(
    'determinants.cpp',
    'least_squares.cpp',
    'norms.cpp',
    'products.cpp',
    'solvers.cpp',
    'spectra.cpp',
  ),
}
sources += files('factorizations.cpp')
