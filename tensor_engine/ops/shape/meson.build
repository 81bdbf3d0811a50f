definitions += files(
  'diagonals.cpp',
  'joining.cpp',
  'named.cpp',
  'rearranging.cpp',
  'reshaping.cpp',
  'splitting.cpp',
  'strided.cpp',
  'views.cpp',
)
