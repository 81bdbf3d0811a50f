sources += files('safetensors.cpp', 'saving.cpp', 'structure.cpp')
