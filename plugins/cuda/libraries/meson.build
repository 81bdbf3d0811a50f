cudnn_version = {}
foreach part : ['MAJOR', 'MINOR']
  cudnn_version += {
    part: cpp.get_define(
      'CUDNN_' + part,
      prefix: '#if __has_include(<cudnn_version.h>)\n#include <cudnn_version.h>\n#endif',
      args: ['-isystem', cuda_toolkit / 'include'],
    ),
  }
endforeach
has_cudnn = cudnn_version['MAJOR'] == '9'
summary('cuDNN 9', has_cudnn, bool_yn: true)

library_routines = files('blas.cpp', 'fft.cpp', 'libraries.cpp', 'solver.cpp')
library_routines += has_cudnn ? files('convolution.cpp', 'dnn.cpp') : files('without_dnn.cpp')
