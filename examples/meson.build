# Programs that use <headrace/headrace.h> alone. They are built with the tests.
executable('stream_images', 'stream_images.cpp', dependencies: core_dep)
