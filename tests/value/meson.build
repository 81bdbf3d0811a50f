suites += {
  'value': files(
    'error_value_test.cpp',
    'value_test.cpp',
    'wire_test.cpp',
  ),
}
