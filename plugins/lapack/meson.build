engine_plugins += {
  'lapack': shared_module(
    'headrace_lapack',
    'routines.cpp',
    'runtime.cpp',
    include_directories: includes,
    dependencies: [lapack, own_blis],
    link_args: '-Wl,--wrap=bli_cpuid_query_id',
    gnu_symbol_visibility: 'hidden',
    # Its own loops are too short to gain from more.
    override_options: ['optimization=2'],
    install: true,
    install_tag: 'runtime',
  ),
}
