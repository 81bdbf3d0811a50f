# One program a folder, so that a change relinks and reruns little.
doctest = dependency('doctest', include_type: 'system')
test_main = static_library('test_main', 'support/main.cpp', dependencies: doctest)

suites = {}
subdir('base')
subdir('tensor_engine')
subdir('value')
subdir('sampler')
subdir('collate')
subdir('datapipes')
subdir('workers')
subdir('loader')
subdir('cuda')
subdir('distributed')
subdir('graph')

foreach name, suite_sources : suites
  program = executable(
    name + '_test',
    suite_sources,
    dependencies: [core_dep, doctest],
    link_with: test_main,
    implicit_include_directories: false,
    cpp_pch: suite_sources.length() > 3 ? '../base/pch/common.h' : [],
    override_options: ['optimization=0'],
  )
  test(name, program, depends: plugins, timeout: 600)
  if name == 'datapipes'
    test(
      'jpeg_baseline',
      program,
      args: ['--source-file=*/jpeg_test.cpp'],
      env: {'HEADRACE_SIMD': 'baseline'},
      timeout: 600,
    )
  endif
endforeach
