definitions += files(
  'advanced.cpp',
  'masks.cpp',
  'scatter.cpp',
  'slices.cpp',
)
