datapipes_tests += files('records_test.cpp')
