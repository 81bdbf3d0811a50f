suites += {'sampler': files('sampler_test.cpp')}
