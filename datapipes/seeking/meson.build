sources += files('entry.cpp', 'keeper.cpp', 'seek_file.cpp', 'seek_memory.cpp')
