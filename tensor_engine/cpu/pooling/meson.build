sources += files('pool.cpp')
