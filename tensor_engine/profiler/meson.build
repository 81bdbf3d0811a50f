sources += files('profiler.cpp')
