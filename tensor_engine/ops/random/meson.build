definitions += files('distributions.cpp', 'factories.cpp')
