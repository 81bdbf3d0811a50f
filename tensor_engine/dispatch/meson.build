sources += files('call.cpp', 'define.cpp', 'names.cpp', 'schema.cpp')
