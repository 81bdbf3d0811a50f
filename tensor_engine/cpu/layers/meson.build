sources += files('activations.cpp', 'attention.cpp', 'dropout.cpp', 'gates.cpp', 'softmax.cpp')
