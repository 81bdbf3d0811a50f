suites += {'tensor_engine': files('tensor_test.cpp')}
