binding_sources = files(
  'bindings/archives.cpp',
  'bindings/arrays.cpp',
  'bindings/collate.cpp',
  'bindings/convert.cpp',
  'bindings/datasets.cpp',
  'bindings/dlpack.cpp',
  'bindings/errors.cpp',
  'bindings/gil.cpp',
  'bindings/guest.cpp',
  'bindings/json_rows.cpp',
  'bindings/limits.cpp',
  'bindings/loader.cpp',
  'bindings/media.cpp',
  'bindings/module.cpp',
  'bindings/open.cpp',
  'bindings/pipes.cpp',
  'bindings/python_dataset.cpp',
  'bindings/python_object.cpp',
  'bindings/python_source.cpp',
  'bindings/records.cpp',
  'bindings/relay.cpp',
  'bindings/sampler.cpp',
  'bindings/sharding.cpp',
  'bindings/stacker.cpp',
  'bindings/storage.cpp',
  'bindings/tensor.cpp',
  'bindings/transforms.cpp',
  'bindings/writers.cpp',
)

# PyTorch shares the process, so the module shows it no symbol but its entry point.
exports = meson.current_source_dir() / 'bindings/exports.map'

py.extension_module(
  '_C',
  binding_sources,
  dependencies: [core_dep, dependency('pybind11', version: '>=3.0', include_type: 'system')],
  cpp_args: '-DHEADRACE_VERSION="@0@"'.format(meson.project_version()),
  link_args: '-Wl,--version-script=' + exports,
  override_options: ['optimization=2'],
  install: true,
  install_tag: 'python-runtime',
  subdir: 'headrace',
)

install_subdir('headrace', install_dir: py.get_install_dir(), install_tag: 'python-runtime', exclude_directories: '__pycache__')
