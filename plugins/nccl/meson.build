if not nvcc.found()
  subdir_done()
endif
nccl = cpp.find_library('nccl', dirs: [cuda_toolkit / 'lib64', cuda_toolkit / 'lib'], required: false)
if not nccl.found()
  nccl = cpp.find_library('nccl', required: false)
endif
has_nccl = nccl.found() and cpp.has_header('nccl.h', dependencies: cuda_headers)
summary('Collectives on GPUs (NCCL)', has_nccl, bool_yn: true)
if has_nccl
  engine_plugins += {
    'nccl': shared_module(
      'headrace_nccl',
      'transport.cpp',
      include_directories: includes,
      dependencies: [cuda_headers, cudart, nccl, dependency('threads')],
      link_args: ['-Wl,--exclude-libs,libcudart_static.a'],
      install_rpath: cuda_toolkit / 'lib64',
      gnu_symbol_visibility: 'hidden',
      override_options: ['optimization=1'],
      install: true,
      install_tag: 'runtime',
    ),
  }
endif
