project(
  'headrace',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.1',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'b_ndebug=if-release', 'warning_level=2'],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(
  cpp.get_supported_arguments(
    '-fno-semantic-interposition',
    '-fvisibility-inlines-hidden',
    # A fused multiply-add rounds differently, and results must not depend on the processor.
    '-ffp-contract=off',
    '-Wno-missing-field-initializers',
    # g++ 12 raises these inside the standard library and fmt, wrongly.
    '-Wno-maybe-uninitialized',
    '-Wno-restrict',
    '-Wno-stringop-overflow',
  ),
  language: 'cpp',
)

libraries = [dependency('threads')]
foreach name : ['fmt', 'libarchive', 'libjpeg', 'spng', 'libhwy', 'tbb', 'simdjson', 'boost']
  libraries += dependency(name, include_type: 'system')
endforeach

includes = include_directories('.', 'include')
sources = []
subdir('base')
subdir('tensor_engine')
subdir('value')
subdir('sampler')
subdir('collate')
subdir('datapipes')
subdir('workers')
subdir('loader')

core = static_library(
  'headrace_core',
  sources,
  include_directories: includes,
  dependencies: libraries,
  pic: true,
)
# Linked whole, since wire revivers register themselves and nothing refers to them.
core_dep = declare_dependency(link_whole: core, include_directories: includes, dependencies: libraries)

if get_option('python')
  subdir('python')
endif
if get_option('tests')
  subdir('tests')
endif
