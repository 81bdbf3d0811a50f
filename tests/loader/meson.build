suites += {'loader': files('data_loader_test.cpp', 'state_test.cpp', 'tuning_test.cpp')}
