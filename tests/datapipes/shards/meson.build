datapipes_tests += files('scan_cache_test.cpp', 'stored_form_test.cpp')
