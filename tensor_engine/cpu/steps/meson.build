sources += files('rules.cpp', 'update.cpp')
