datapipes_tests += files('shard_writer_test.cpp')
