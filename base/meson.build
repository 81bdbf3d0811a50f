sources += files(
  'buffer.cpp',
  'cancellation.cpp',
  'cpu_count.cpp',
  'error.cpp',
  'philox.cpp',
  'text.cpp',
)
