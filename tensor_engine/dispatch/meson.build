sources += files('autocast.cpp', 'call.cpp', 'define.cpp', 'names.cpp', 'schema.cpp')
