sources += files(
  'group.cpp',
  'webdataset.cpp',
)
