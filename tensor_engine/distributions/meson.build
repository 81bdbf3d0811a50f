sources += files(
  'constraints.cpp',
  'continuous.cpp',
  'discrete.cpp',
  'distribution.cpp',
  'kl.cpp',
  'multivariate.cpp',
  'sobol.cpp',
)
