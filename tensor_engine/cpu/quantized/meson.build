sources += files('elements.cpp')
