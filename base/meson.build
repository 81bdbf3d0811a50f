sources += files(
  'buffer.cpp',
  'cancellation.cpp',
  'cgroup.cpp',
  'cpu_count.cpp',
  'digest.cpp',
  'error.cpp',
  'limits.cpp',
  'philox.cpp',
  'recycling.cpp',
  'stage_clock.cpp',
  'text.cpp',
)
