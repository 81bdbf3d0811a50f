suites += {'collate': files('collate_test.cpp')}
