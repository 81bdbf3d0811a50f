sources += files(
  'block_shuffle.cpp',
  'elastic.cpp',
  'fixed_length.cpp',
  'job.cpp',
  'shard.cpp',
)
