suites += {'base': files('philox_test.cpp')}
