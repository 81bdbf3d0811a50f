# Programs that use only the headers of include/headrace. They are built with the tests.
executable('stream_images', 'stream_images.cpp', dependencies: core_dep)
test('own_stages', executable('own_stages', 'own_stages.cpp', dependencies: core_dep))
test('fit_line', executable('fit_line', 'fit_line.cpp', dependencies: core_dep), depends: plugins)
executable('fashion_mnist', 'fashion_mnist.cpp', dependencies: core_dep)
# tests/packaging builds this one against an installed prefix. It is listed for the linter.
executable('service', 'service.cpp', dependencies: core_dep, build_by_default: false)

# This one uses <headrace/lite.h>: once with all operators, and once with those of ResNet-18.
foreach name, library : lite_libraries
  executable(
    name.replace('headrace_lite', 'run_graph'),
    'run_graph.cpp',
    include_directories: includes,
    link_with: library,
  )
endforeach
