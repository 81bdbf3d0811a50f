# The CUDA back end is optional, and its plugin links to no library of NVIDIA's: it holds the
# runtime, and opens the rest when they are needed.
nvcc = find_program('nvcc', version: '>=13', required: get_option('cuda'))
summary('CUDA back end', nvcc.found(), bool_yn: true)
if not nvcc.found()
  subdir_done()
endif

fs = import('fs')
cuda_toolkit = fs.parent(
  fs.parent(run_command('realpath', nvcc.full_path(), check: true).stdout().strip()),
)
cuda_headers = declare_dependency(compile_args: ['-isystem', cuda_toolkit / 'include'])
cudart = cpp.find_library(
  'cudart_static',
  dirs: [cuda_toolkit / 'lib64', cuda_toolkit / 'lib'],
  static: true,
)
xxhash = dependency('libxxhash', include_type: 'system')

subdir('libraries')

# All but what the tests' simulator replaces.
cuda_layer = static_library(
  'cuda_layer',
  'calls.cpp',
  'compiler.cpp',
  'runtime.cpp',
  library_routines,
  include_directories: includes,
  dependencies: [cuda_headers, xxhash],
  gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=1'],
  pic: true,
)

nvcc_arguments = ['-std=c++20', '-O2', '-DCCCL_DISABLE_NVTX', '-Xcompiler=-fPIC,-fvisibility=hidden']
nvcc_arguments += get_option('werror') ? ['-Werror=all-warnings'] : []
foreach architecture : get_option('gpu_architectures')
  nvcc_arguments += '-gencode=arch=compute_@0@,code=[sm_@0@,compute_@0@]'.format(architecture)
endforeach
ccache = find_program('ccache', required: false)
cuda_sort = custom_target(
  'cuda_sort',
  input: 'sort.cu',
  output: 'sort.o',
  depend_files: files('../../tensor_engine/cuda/abi.h', 'sort.h'),
  command: [
    ccache.found() ? [ccache, nvcc] : [nvcc],
    nvcc_arguments,
    ['-I@SOURCE_ROOT@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  ],
)

engine_plugins += {
  'cuda': shared_module(
    'headrace_cuda',
    'toolkit.cpp',
    cuda_sort,
    cpp_args: '-DHR_CUDA_TOOLKIT="@0@"'.format(cuda_toolkit),
    include_directories: includes,
    link_whole: cuda_layer,
    dependencies: [cuda_headers, cudart, dependency('threads')],
    link_args: ['-Wl,--exclude-libs,libcudart_static.a'],
    gnu_symbol_visibility: 'hidden',
    override_options: ['optimization=1'],
    install: true,
    install_tag: 'runtime',
  ),
}
