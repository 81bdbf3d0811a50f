suites += {
  'tensor_engine': files(
    'autograd_test.cpp',
    'convolution_test.cpp',
    'distributions_test.cpp',
    'linalg_test.cpp',
    'modules_test.cpp',
    'norms_test.cpp',
    'optim_test.cpp',
    'pointwise_ops_test.cpp',
    'reduce_ops_test.cpp',
    'sequence_test.cpp',
    'shape_ops_test.cpp',
    'signal_test.cpp',
    'sparse_test.cpp',
    'tensor_test.cpp',
  ),
}
