suites += {'distributed': files('group_test.cpp', 'rpc_test.cpp')}
