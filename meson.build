project(
  'headrace',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.3',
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
    '-Wno-array-bounds',
    '-Wno-maybe-uninitialized',
    '-Wno-restrict',
    '-Wno-stringop-overflow',
  ),
  language: 'cpp',
)

# Everything is looked for before anything is refused, so that one apt line is enough.
missing = []
libraries = [dependency('threads'), dependency('dl')]
if not find_program('pkg-config', 'pkgconf', required: false).found()
  missing += 'pkg-config'
endif
foreach name, package : {
  'fmt': 'libfmt-dev',
  'libarchive': 'libarchive-dev',
  'libcrypto': 'libssl-dev',
  'libcurl': 'libcurl4-openssl-dev',
  'libdeflate': 'libdeflate-dev',
  'liblzma': 'liblzma-dev',
  'libtiff-4': 'libtiff-dev',
  'libwebp': 'libwebp-dev',
  'libwebpdemux': 'libwebp-dev',
  'libxxhash': 'libxxhash-dev',
  'libzstd': 'libzstd-dev',
  'sndfile': 'libsndfile1-dev',
  'soxr': 'libsoxr-dev',
  'libjpeg': 'libjpeg62-turbo-dev',
  'spng': 'libspng-dev',
  'libhwy': 'libhwy-dev',
  'tbb': 'libtbb-dev',
  'simdjson': 'libsimdjson-dev',
  'zlib': 'zlib1g-dev',
}
  found = dependency(name, method: 'pkg-config', include_type: 'system', required: false)
  libraries += found
  missing += found.found() or package in missing ? [] : [package]
endforeach

# It has no pkg-config file.
bzip2 = cpp.find_library('bz2', has_headers: 'bzlib.h', required: false)
libraries += bzip2
missing += bzip2.found() ? [] : ['libbz2-dev']

# The static libraries, so that their symbols can be hidden. Debian keeps each build in a folder.
debian = '/usr/lib/@0@-linux-gnu'.format(host_machine.cpu_family())
blas_dirs = get_option('blas_dirs') + [debian / 'blis-serial', debian / 'lapack']
blis = cpp.find_library('blis', dirs: blas_dirs, has_headers: 'blis.h', static: true, required: false)
missing += blis.found() ? [] : ['libblis-serial-dev']

lapack = cpp.find_library('lapack', dirs: blas_dirs, static: true, required: false)
missing += lapack.found() ? [] : ['liblapack-dev']

dnnl = cpp.find_library('dnnl', has_headers: 'dnnl.hpp', required: false)
missing += dnnl.found() ? [] : ['libdnnl-dev']

gloo = cpp.find_library('gloo', has_headers: 'gloo/config.h', required: false)
missing += gloo.found() ? [] : ['libgloo-dev']

# This finds a Boost in an unusual place, but misses one that is only headers, as Debian's is.
boost = dependency('boost', include_type: 'system', required: false)
# With the flag that meson would add, ccache serves machines of both kinds.
libraries += boost.found() ? boost : declare_dependency(compile_args: '-DBOOST_ALL_NO_LIB')
if not cpp.has_header('boost/asio.hpp', dependencies: boost)
  missing += 'libboost-dev'
endif
if get_option('python')
  py = import('python').find_installation(pure: false)
  python_headers = py.dependency(required: false)
  if not python_headers.found() or not cpp.has_header('Python.h', dependencies: python_headers)
    missing += 'python3-dev'
  endif
  missing += cpp.has_header('dlpack/dlpack.h') ? [] : ['libdlpack-dev']
endif
missing += cpp.has_header('kissfft/kissfft.hh') ? [] : ['libkissfft-dev']
missing += cpp.has_header('CLI/CLI.hpp') ? [] : ['libcli11-dev']
if get_option('tests')
  missing += cpp.has_header('doctest/doctest.h') ? [] : ['doctest-dev']
endif
if missing.length() > 0
  error(
    'headrace needs system packages that are missing. On Debian, run:\n\n    sudo apt-get install '
    + ' '.join(missing) + '\n',
  )
endif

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
  implicit_include_directories: false,
  dependencies: libraries,
  # The lite runtime's link drops the functions that it does not reach.
  cpp_args: ['-ffunction-sections', '-fdata-sections'],
  cpp_pch: 'base/pch/common.h',
  pic: true,
)
# Linked whole, since wire revivers register themselves and nothing refers to them.
core_dep = declare_dependency(
  link_whole: core,
  sources: operator_headers,
  include_directories: includes,
  dependencies: libraries,
)

subdir('cli')
subdir('plugins')
if get_option('python')
  subdir('python')
  subdir('python/launcher')
endif
# A wheel has no use for the C++ library, but the tests install it.
if get_option('tests') or not get_option('python')
  subdir('lite')
  subdir('packaging')
endif
if get_option('tests')
  subdir('tests')
  subdir('examples')
endif
if get_option('fuzz')
  subdir('tests/fuzz')
endif
