sources += files('copy.cpp', 'map.cpp')
