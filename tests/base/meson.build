suites += {
  'base': files(
    'buffer_test.cpp',
    'cancellation_test.cpp',
    'cpu_count_test.cpp',
    'philox_test.cpp',
    'recycling_test.cpp',
    'text_test.cpp',
  ),
}
