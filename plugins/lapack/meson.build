engine_plugins += {
  'lapack': shared_module(
    'headrace_lapack',
    '../blis_locks.cpp',
    'routines.cpp',
    'runtime.cpp',
    include_directories: includes,
    dependencies: [lapack, blis, dependency('threads')],
    link_args: [
      '-Wl,--exclude-libs,ALL',
      '-Wl,--wrap=bli_cpuid_query_id',
      '-Wl,--wrap=bli_pthread_mutex_lock,--wrap=bli_pthread_mutex_unlock',
      '-Wl,-z,noexecstack',
    ],
    gnu_symbol_visibility: 'hidden',
    # Its own loops are too short to gain from more.
    override_options: ['optimization=2'],
    install: true,
    install_tag: 'runtime',
  ),
}
