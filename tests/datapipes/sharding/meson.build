datapipes_tests += files('sharding_test.cpp')
