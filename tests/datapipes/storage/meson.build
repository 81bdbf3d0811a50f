datapipes_tests += files('storage_test.cpp')
