# BLIS with its symbols hidden, and with locks that survive a fork.
own_blis = declare_dependency(
  sources: files('blis_locks.cpp'),
  dependencies: [blis, dependency('threads')],
  link_args: [
    '-Wl,--exclude-libs,ALL',
    '-Wl,--wrap=bli_pthread_mutex_lock,--wrap=bli_pthread_mutex_unlock',
    '-Wl,-z,noexecstack',
  ],
)
gemm_plugin = shared_module(
  'headrace_gemm',
  'gemm.cpp',
  include_directories: includes,
  dependencies: own_blis,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_tag: 'runtime',
)
# By the names that they have in the Python package.
engine_plugins = {'gemm': gemm_plugin}
subdir('cuda')
subdir('dnnl')
subdir('gloo')
subdir('lapack')
subdir('nccl')
# Apache Arrow is optional. It is taken from pkg-config, or else from inside Python's pyarrow.
arrow = dependency('parquet', version: '>=17', method: 'pkg-config', include_type: 'system', required: false)
arrow_folder = arrow.found() ? arrow.get_variable('libdir') : ''
if not arrow.found()
  arrow_python = import('python').find_installation(required: false)
  if arrow_python.found()
    wheel = run_command(arrow_python, files('find_pyarrow.py'), check: true).stdout().splitlines()
    if wheel.length() > 0
      arrow_folder = wheel[0]
      arrow = declare_dependency(
        compile_args: ['-isystem', arrow_folder / 'include'],
        link_args: [wheel[1], wheel[2]],
      )
    endif
  endif
endif
summary('Parquet and Arrow without Python', arrow.found(), bool_yn: true)

if arrow.found()
  arrow_plugin = shared_module(
    'headrace_arrow',
    'arrow.cpp',
    include_directories: includes,
    dependencies: arrow,
    gnu_symbol_visibility: 'hidden',
    override_options: ['optimization=1'],
    # The first is for its copy in the Python package, where pyarrow is a neighbour.
    build_rpath: '$ORIGIN/../../pyarrow:' + arrow_folder,
    install_rpath: arrow_folder,
    install: true,
    install_tag: 'runtime',
  )
endif

# What the Python package holds in its folder lib.
plugins = []
in_package = {'headrace': command}
foreach name, plugin : engine_plugins + (arrow.found() ? {'arrow': arrow_plugin} : {})
  plugins += plugin
  in_package += {name + '.so': plugin}
endforeach
foreach name, target : get_option('python') ? in_package : {}
  custom_target(
    input: target,
    output: name,
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: py.get_install_dir() / 'headrace/lib',
    install_tag: 'python-runtime',
  )
endforeach
