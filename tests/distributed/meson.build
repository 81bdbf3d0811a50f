suites += {'distributed': files('group_test.cpp', 'rpc_test.cpp')}

if nvcc.found() and has_nccl and host_machine.cpu_family() == 'x86_64'
  shared_library(
    'nccl',
    'fake_nccl.cpp',
    soversion: 2,
    include_directories: includes,
    dependencies: cuda_headers,
    link_with: cuda_simulator,
    override_options: ['optimization=0', 'b_sanitize=none', 'b_lundef=false'],
  )
endif
