sources += files('format.cpp', 'reader.cpp', 'writer.cpp')
