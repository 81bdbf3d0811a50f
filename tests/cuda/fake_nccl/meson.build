shared_library(
  'nccl',
  'nccl.cpp',
  soversion: 2,
  include_directories: includes,
  dependencies: cuda_headers,
  link_with: cuda_simulator,
  override_options: ['optimization=0', 'b_sanitize=none', 'b_lundef=false'],
)
