sources += files(
  'decode.cpp',
)
