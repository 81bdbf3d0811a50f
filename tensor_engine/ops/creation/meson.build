definitions += files(
  'filled.cpp',
  'ranges.cpp',
)
