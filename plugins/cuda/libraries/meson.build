cudnn_major = ''
if cpp.has_header('cudnn_version.h', args: ['-isystem', cuda_toolkit / 'include'])
  cudnn_major = cpp.get_define(
    'CUDNN_MAJOR',
    prefix: '#include <cudnn_version.h>',
    args: ['-isystem', cuda_toolkit / 'include'],
  )
endif
has_cudnn = cudnn_major == '9'
summary('cuDNN 9', has_cudnn, bool_yn: true)

library_routines = files('blas.cpp', 'fft.cpp', 'libraries.cpp', 'solver.cpp')
library_routines += has_cudnn ? files('convolution.cpp', 'dnn.cpp') : files('without_dnn.cpp')
