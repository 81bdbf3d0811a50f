sources += files('call.cpp', 'define.cpp', 'schema.cpp')
