# What runs for each operator, sample or batch.
binding_sources = files(
  'bindings/arrays.cpp',
  'bindings/autograd/functions.cpp',
  'bindings/autograd/graph.cpp',
  'bindings/collate.cpp',
  'bindings/convert.cpp',
  'bindings/distributed/futures.cpp',
  'bindings/distributed/rpc.cpp',
  'bindings/dlpack.cpp',
  'bindings/engine/engine.cpp',
  'bindings/engine/form.cpp',
  'bindings/engine/function.cpp',
  'bindings/engine/nested.cpp',
  'bindings/engine/objects.cpp',
  'bindings/engine/parser.cpp',
  'bindings/engine/properties.cpp',
  'bindings/engine/protocols.cpp',
  'bindings/engine/running.cpp',
  'bindings/engine/sharing.cpp',
  'bindings/engine/tensor_type.cpp',
  'bindings/engine/traced.cpp',
  'bindings/extension.cpp',
  'bindings/gil.cpp',
  'bindings/graph/terms.cpp',
  'bindings/guest.cpp',
  'bindings/json_rows.cpp',
  'bindings/loader.cpp',
  'bindings/pipes.cpp',
  'bindings/python_dataset.cpp',
  'bindings/python_object.cpp',
  'bindings/python_source.cpp',
  'bindings/records.cpp',
  'bindings/sampler.cpp',
  'bindings/stacker.cpp',
  'bindings/transforms.cpp',
)

# What only sets things up, or starts work that takes far longer than the call. Most of such a
# file's code is pybind11's own, compiled anew for each, so it gets little optimisation.
glue_sources = files(
  'bindings/archives.cpp',
  'bindings/cuda.cpp',
  'bindings/datasets.cpp',
  'bindings/distributed/groups.cpp',
  'bindings/distributed/parallel.cpp',
  'bindings/engine/distributions.cpp',
  'bindings/engine/settings.cpp',
  'bindings/errors.cpp',
  'bindings/graph/deployment.cpp',
  'bindings/graph/graph.cpp',
  'bindings/graph/passes.cpp',
  'bindings/limits.cpp',
  'bindings/media.cpp',
  'bindings/module.cpp',
  'bindings/open.cpp',
  'bindings/optim.cpp',
  'bindings/relay.cpp',
  'bindings/saving.cpp',
  'bindings/sharding.cpp',
  'bindings/storage.cpp',
  'bindings/summary.cpp',
  'bindings/transforms_by_name.cpp',
  'bindings/writers.cpp',
)

pybind11 = dependency('pybind11', version: '>=3.0', include_type: 'system')
version_macro = '-DHEADRACE_VERSION="@0@"'.format(meson.project_version())
glue = static_library(
  'glue',
  glue_sources,
  dependencies: [
    core_dep.partial_dependency(compile_args: true, includes: true, sources: true),
    pybind11,
    py.dependency(),
  ],
  cpp_args: version_macro,
  implicit_include_directories: false,
  cpp_pch: 'pch/bindings.h',
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['optimization=1'],
  pic: true,
)

# PyTorch shares the process, so the module shows no symbol of a library that it holds.
exports = meson.current_source_dir() / 'bindings/exports.map'

py.extension_module(
  '_C',
  binding_sources,
  # The glue comes last, since the linker keeps the first copy of an inline function.
  dependencies: [core_dep, pybind11, declare_dependency(link_whole: glue)],
  cpp_args: version_macro,
  implicit_include_directories: false,
  cpp_pch: 'pch/bindings.h',
  link_args: [
    '-Wl,--version-script=' + exports,
    '-Wl,-Bsymbolic-functions',
    # Extensions find it by this name, and only in the version that they were built for.
    '-Wl,-soname,headrace-@0@-python.so'.format(meson.project_version()),
  ],
  link_depends: exports,
  override_options: ['optimization=2'],
  install: true,
  install_tag: 'python-runtime',
  subdir: 'headrace',
)

custom_target(
  'extension_headers',
  output: 'include',
  command: [
    find_program('../packaging/install_headers.py'),
    meson.project_source_root(),
    meson.project_build_root(),
    '@OUTPUT@',
  ],
  depends: writers,
  build_always_stale: true,
  install: true,
  install_dir: py.get_install_dir() / 'headrace',
  install_tag: 'python-runtime',
)

install_subdir('headrace', install_dir: py.get_install_dir(), install_tag: 'python-runtime', exclude_directories: '__pycache__')
