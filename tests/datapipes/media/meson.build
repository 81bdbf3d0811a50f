datapipes_tests += files('codecs_test.cpp')
