engine_tests = files(
  'autograd_test.cpp',
  'pointwise_ops_test.cpp',
  'reduce_ops_test.cpp',
  'shape_ops_test.cpp',
  'tensor_test.cpp',
)
foreach name : ['conv', 'norms', 'sequence', 'modules', 'optim', 'linalg', 'signal', 'chance', 'sparse']
  if import('fs').exists(name + '_test.cpp')
    engine_tests += files(name + '_test.cpp')
  endif
endforeach
suites += {'tensor_engine': engine_tests}
