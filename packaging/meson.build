# What `meson install` gives a C++ user: the library, its headers, and two ways to find them.
shared_library(
  'headrace',
  link_whole: core,
  dependencies: libraries,
  version: meson.project_version(),
  install: true,
)

meson.add_install_script(
  find_program('install_headers.py'),
  meson.project_source_root(),
  get_option('includedir'),
  install_tag: 'devel',
)

import('pkgconfig').generate(
  name: 'headrace',
  description: 'Data pipes, supervised workers and strict collation',
  libraries: ['-L${libdir}', '-lheadrace', '-pthread'],
)

cmake = import('cmake')
cmake.write_basic_package_version_file(
  name: 'headrace',
  version: meson.project_version(),
  compatibility: 'SameMinorVersion',
)
cmake.configure_package_config_file(
  name: 'headrace',
  input: 'headraceConfig.cmake.in',
  configuration: {'LIBDIR': get_option('libdir'), 'INCLUDEDIR': get_option('includedir')},
)
