sources += files(
  'decode.cpp',
  'io.cpp',
)
