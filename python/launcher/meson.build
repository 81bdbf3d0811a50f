executable(
  'headrace',
  'launcher.cpp',
  cpp_args: '-DHEADRACE_PYTHON="@0@"'.format(import('fs').name(py.get_path('stdlib'))),
  install: true,
  install_tag: 'python-runtime',
)
