engine_tests = files('autograd_test.cpp', 'tensor_test.cpp')
foreach name : ['pointwise', 'python', 'reduce', 'shape']
  if import('fs').exists(name + '_ops_test.cpp')
    engine_tests += files(name + '_ops_test.cpp')
  endif
endforeach
suites += {'tensor_engine': engine_tests}
