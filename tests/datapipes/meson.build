suites += {
  'datapipes': files(
    'cursor_conformance_test.cpp',
    'jpeg_test.cpp',
    'pipe_test.cpp',
    'random_pipes_test.cpp',
    'transforms_test.cpp',
  ),
}
