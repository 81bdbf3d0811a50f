datapipes_tests = files(
  'cursor_conformance_test.cpp',
  'jpeg_test.cpp',
  'pipe_test.cpp',
  'pixels_test.cpp',
  'random_pipes_test.cpp',
  'transforms_test.cpp',
)
subdir('storage')
subdir('archives')
subdir('shards')
subdir('text')
subdir('records')
subdir('media')
subdir('stages')
subdir('sharding')
subdir('writers')
suites += {'datapipes': datapipes_tests}
