sources += files('launch.cpp', 'runtime.cpp', 'streams.cpp')
subdir('folds')
subdir('libraries')
subdir('maps')
subdir('memory')
subdir('picks')

# After the folders that add to `kernel_headers`.
kernel_sources = [
  files('sources.cpp'),
  custom_target(
    'kernel_sources',
    input: files('kernels/prelude.h') + kernel_headers,
    output: 'embedded_sources.cpp',
    depfile: 'embedded_sources.d',
    command: [find_program('embed_sources.py'), '@OUTPUT@', '@DEPFILE@', '@INPUT@'],
  ),
]
sources += kernel_sources
