cuda_tests = files('operator_table_test.cpp')

# These run on the simulator, whose fibers are written for one processor.
simulated_tests = files('loader_test.cpp', 'runtime_test.cpp')

cuda_simulator = []
if nvcc.found() and host_machine.cpu_family() == 'x86_64'
  subdir('simulator')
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
