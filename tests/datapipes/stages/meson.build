datapipes_tests += files('stages_test.cpp')
