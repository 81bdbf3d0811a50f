engine_plugins += {
  'lapack': shared_module(
    'headrace_lapack',
    'routines.cpp',
    'runtime.cpp',
    include_directories: includes,
    dependencies: [lapack, blis, dependency('threads')],
    link_args: [
      '-Wl,--exclude-libs,ALL',
      '-Wl,--wrap=bli_cpuid_query_id',
      '-Wl,-z,noexecstack',
    ],
    gnu_symbol_visibility: 'hidden',
    # It only calls the libraries.
    override_options: ['optimization=1'],
    install: true,
    install_tag: 'runtime',
  ),
}
