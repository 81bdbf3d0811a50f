sources += files('fold.cpp', 'fold_kernels.cpp', 'scan.cpp')
