graph_reader = files('reader.cpp')
sources += files('format.cpp', 'writer.cpp') + graph_reader
