suites += {'workers': files('pool_test.cpp')}
