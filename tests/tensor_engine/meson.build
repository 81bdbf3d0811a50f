suites += {
  'tensor_engine': files(
    'autograd_test.cpp',
    'pointwise_ops_test.cpp',
    'reduce_ops_test.cpp',
    'shape_ops_test.cpp',
    'tensor_test.cpp',
  ),
}
