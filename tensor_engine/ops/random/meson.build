definitions += files('distributions.cpp', 'factories.cpp')
sources += files('draws.cpp')
