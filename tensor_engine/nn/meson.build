sources += files('attention.cpp', 'init.cpp', 'layers.cpp', 'module.cpp', 'stateless.cpp')
