# Like the CUDA plugin, it links to no library of NVIDIA's, and opens NCCL when it is needed.
has_nccl = nvcc.found() and cpp.has_header('nccl.h', dependencies: cuda_headers)
summary('Collectives on GPUs (NCCL)', has_nccl, bool_yn: true)
if has_nccl
  engine_plugins += {
    'nccl': shared_module(
      'headrace_nccl',
      'transport.cpp',
      '../cuda/toolkit.cpp',
      cpp_args: '-DHR_CUDA_TOOLKIT="@0@"'.format(cuda_toolkit),
      include_directories: includes,
      dependencies: [cuda_headers, dependency('threads')],
      gnu_symbol_visibility: 'hidden',
      override_options: ['optimization=1'],
      install: true,
      install_tag: 'runtime',
    ),
  }
endif
