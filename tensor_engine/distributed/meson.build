sources += files('future.cpp')
