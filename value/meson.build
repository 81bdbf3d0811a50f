sources += files(
  'error_value.cpp',
  'object.cpp',
  'value.cpp',
  'wire.cpp',
)
