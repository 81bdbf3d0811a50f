sources += files(
  'permutation.cpp',
  'sampler.cpp',
)
