sources += files('lapack.cpp')
