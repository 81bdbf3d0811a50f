datapipes_tests += files('archives_test.cpp')
