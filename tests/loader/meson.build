suites += {'loader': files('data_loader_test.cpp')}
