cuda_tests = files('operator_table_test.cpp')

# These run on the simulator, whose fibers are written for one processor.
simulated_tests = files('loader_test.cpp', 'runtime_test.cpp')

cuda_simulator = []
if nvcc.found() and host_machine.cpu_family() == 'x86_64'
  subdir('simulator')
  if has_nccl
    subdir('fake_nccl')
  endif
  cuda_tests += simulated_tests + files('use_simulator.cpp')
  compile_kernels = executable(
    'compile_kernels',
    'compile_kernels.cpp',
    kernel_sources,
    include_directories: includes,
    override_options: ['optimization=0'],
  )
  alias_target('simulation', cuda_simulator, compile_kernels, engine_plugins['lapack'])
endif

test(
  'cuda',
  executable(
    'cuda_test',
    cuda_tests,
    dependencies: [core_dep, doctest],
    link_with: [test_main, cuda_simulator],
    override_options: ['optimization=0'],
  ),
  depends: plugins,
  timeout: 600,
)

# From 9.8 on, cuDNN plans for a GPU that is only described to it. Its leaks are not ours.
plans_alone = nvcc.found() and has_cudnn and cudnn_version['MINOR'].to_int() >= 8
if plans_alone and get_option('b_sanitize') == 'none'
  cuda_libraries = cuda_toolkit / (fs.is_dir(cuda_toolkit / 'lib64') ? 'lib64' : 'lib')
  test(
    'cudnn_plans',
    executable(
      'cudnn_plans_test',
      'cudnn_plans_test.cpp',
      cpp_args: '-DHR_CUDA_LIBRARIES="@0@"'.format(cuda_libraries),
      include_directories: includes,
      dependencies: [cuda_headers, cudart, doctest, dependency('threads')],
      link_with: [test_main, cuda_layer],
      override_options: ['optimization=0'],
    ),
    timeout: 300,
  )
endif
