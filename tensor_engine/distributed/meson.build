sources += files(
  'compression.cpp',
  'future.cpp',
  'hub.cpp',
  'job.cpp',
  'lanes.cpp',
  'line.cpp',
  'open_sockets.cpp',
  'parts.cpp',
  'pipeline.cpp',
  'process_group.cpp',
  'reducer.cpp',
  'replicas.cpp',
  'watch.cpp',
)
subdir('rpc')
