subdir('libraries')

# The plugin's own code, on fakes of NVIDIA's libraries. See Note [The simulator].
cuda_simulator = shared_library(
  'cuda_simulator',
  'grid.cpp',
  'kernels.cpp',
  'machine.cpp',
  'memory.cpp',
  'streams.cpp',
  library_fakes,
  cpp_args: '-DHR_SIM_HEADERS="@0@"'.format(meson.current_source_dir() / 'device'),
  include_directories: includes,
  link_whole: cuda_layer,
  # Its calls must not reach a real CUDA library that PyTorch has loaded.
  link_args: '-Wl,-Bsymbolic-functions',
  dependencies: [cuda_headers, dependency('threads')],
  gnu_symbol_visibility: 'hidden',
  # A sanitizer cannot follow its fibers.
  override_options: ['optimization=1', 'b_sanitize=none', 'b_lundef=false'],
)
