sources += files(
  'buffer.cpp',
  'cancellation.cpp',
  'cpu_count.cpp',
  'digest.cpp',
  'error.cpp',
  'limits.cpp',
  'philox.cpp',
  'stage_clock.cpp',
  'text.cpp',
)
