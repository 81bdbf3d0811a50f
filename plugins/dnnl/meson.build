engine_plugins += {
  'dnnl': shared_module(
    'headrace_dnnl',
    'convolution.cpp',
    include_directories: includes,
    dependencies: [dnnl, dependency('threads')],
    gnu_symbol_visibility: 'hidden',
    # It only calls the library.
    override_options: ['optimization=1'],
    install: true,
    install_tag: 'runtime',
  ),
}
