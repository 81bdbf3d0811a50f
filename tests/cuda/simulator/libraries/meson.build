library_fakes = files('blas.cpp', 'fakes.cpp', 'fft.cpp', 'solver.cpp')
library_fakes += has_cudnn ? files('convolution.cpp', 'dnn.cpp') : []
