sources += files(
  'format.cpp',
  'group.cpp',
  'index_view.cpp',
  'indexed_shards.cpp',
  'joining.cpp',
  'manifest.cpp',
  'members.cpp',
  'shard.cpp',
  'shard_digest.cpp',
  'shard_index.cpp',
  'streamed_shards.cpp',
  'webdataset.cpp',
)
