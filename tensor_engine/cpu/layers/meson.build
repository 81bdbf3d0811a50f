sources += files('activations.cpp', 'attention.cpp', 'dropout.cpp', 'softmax.cpp')
