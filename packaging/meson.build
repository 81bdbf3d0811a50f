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

# Written out here, since meson's cmake module would make every build need CMake.
prefix = get_option('prefix')
cmake_dir = get_option('libdir') / 'cmake/headrace'
foreach name : ['headraceConfig.cmake', 'headraceConfigVersion.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {
      'VERSION': meson.project_version(),
      'INCLUDE': import('fs').relative_to(prefix / get_option('includedir'), prefix / cmake_dir),
    },
    format: 'cmake@',
    install_dir: cmake_dir,
    install_tag: 'devel',
  )
endforeach
