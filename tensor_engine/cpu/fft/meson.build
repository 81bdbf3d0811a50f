sources += files('transform.cpp')
