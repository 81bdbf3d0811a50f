sources += files('init.cpp', 'module.cpp')
