sources += files(
  'forking.cpp',
)
