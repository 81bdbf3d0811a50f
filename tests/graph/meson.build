suites += {'graph': files('graph_test.cpp')}
