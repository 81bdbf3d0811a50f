# The lite runtime takes from the core's archive only what its roots reach. Files of operators
# register themselves and nothing refers to them, so each that is wanted is a root.
all_definitions = definitions
foreach name, group : groups
  all_definitions += group
endforeach
lite_roots = graph_form + graph_reader + tensor_members
lite_base = static_library('lite_base', 'no_autograd.cpp', include_directories: includes, pic: true)
lite_dep = declare_dependency(
  link_whole: lite_base,
  link_with: core,
  link_args: '-Wl,--gc-sections',
  include_directories: includes,
  dependencies: libraries,
)

executable(
  'headrace-lite',
  files('main.cpp', 'needs.cpp') + operator_headers,
  objects: core.extract_objects(lite_roots + all_definitions),
  dependencies: lite_dep,
  cpp_args: '-DHEADRACE_VERSION="@0@"'.format(meson.project_version()),
  install: true,
  install_tag: 'devel',
)

# Each library by its name, with its list of operators if it has one.
lite_lists = {'headrace_lite': get_option('lite_operators')}
if get_option('tests')
  lite_lists += {'headrace_lite_resnet18': 'examples/resnet18_operators.txt'}
endif
lite_libraries = {}
foreach name, list : lite_lists
  chosen = all_definitions
  if list != ''
    chosen = []
    picked = run_command(
      find_program('select_sources.py'),
      files(meson.project_source_root() / list),
      all_definitions,
      check: false,
    )
    assert(picked.returncode() == 0, picked.stderr())
    foreach number : picked.stdout().split()
      chosen += all_definitions[number.to_int()]
    endforeach
  endif
  lite_libraries += {
    name: shared_library(
      name,
      objects: core.extract_objects(lite_roots + chosen),
      dependencies: lite_dep,
      link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
      link_depends: 'exports.map',
      link_language: 'cpp',
      soversion: meson.project_version(),
      install: name == 'headrace_lite',
    ),
  }
endforeach
