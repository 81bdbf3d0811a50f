sources += files('file.cpp', 'safetensors.cpp', 'saving.cpp', 'structure.cpp')
