groups += {
  'linalg': files(
    'determinants.cpp',
    'least_squares.cpp',
    'norms.cpp',
    'solvers.cpp',
    'spectra.cpp',
  ),
}
