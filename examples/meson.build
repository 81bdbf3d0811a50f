# Programs that use <headrace/headrace.h> alone. They are built with the tests.
executable('stream_images', 'stream_images.cpp', dependencies: core_dep)
test('own_stages', executable('own_stages', 'own_stages.cpp', dependencies: core_dep))
test('fit_line', executable('fit_line', 'fit_line.cpp', dependencies: core_dep), depends: plugins)
executable('fashion_mnist', 'fashion_mnist.cpp', dependencies: core_dep)
