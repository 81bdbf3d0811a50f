engine_plugins += {
  'gloo': shared_module(
    'headrace_gloo',
    'mesh.cpp',
    'transport.cpp',
    include_directories: includes,
    dependencies: [gloo, dependency('threads')],
    gnu_symbol_visibility: 'hidden',
    # It only calls the library.
    override_options: ['optimization=1'],
    install: true,
    install_tag: 'runtime',
  ),
}
