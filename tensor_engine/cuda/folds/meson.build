sources += files('classes.cpp', 'fold.cpp', 'norms.cpp', 'scan.cpp', 'softmax.cpp')
