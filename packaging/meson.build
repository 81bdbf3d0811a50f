# What `meson install` gives a C++ user: the library, its headers, and two ways to find them.
# No ABI is promised, so a program loads only the version that it was built with.
shared_library(
  'headrace',
  link_whole: core,
  dependencies: libraries,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  soversion: meson.project_version(),
  install: true,
)

meson.add_install_script(
  find_program('install_headers.py'),
  meson.project_source_root(),
  get_option('includedir'),
  install_tag: 'devel',
)

# These files find the others from their own place, so that a prefix can be moved. They are written
# out here, since meson's cmake module would make every build need CMake.
described = {
  'VERSION': meson.project_version(),
  'INCLUDE_FROM_LIB': import('fs').relative_to(
    get_option('prefix') / get_option('includedir'),
    get_option('prefix') / get_option('libdir'),
  ),
}
foreach name, description : {
  'headrace': 'A data loader and a tensor engine',
  'headrace-lite': 'Runs the graphs that headrace saves',
}
  configure_file(
    input: 'headrace.pc.in',
    output: name + '.pc',
    configuration: described + {'NAME': name, 'LIBRARY': name.underscorify(), 'DESCRIPTION': description},
    install_dir: get_option('libdir') / 'pkgconfig',
    install_tag: 'devel',
  )
endforeach
foreach name : ['headraceConfig.cmake', 'headraceConfigVersion.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: described,
    format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake/headrace',
    install_tag: 'devel',
  )
endforeach
