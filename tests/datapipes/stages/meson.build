datapipes_tests += files()
