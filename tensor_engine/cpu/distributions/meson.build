sources += files('draws.cpp')

sources += custom_target(
  'sobol_table',
  input: 'sobol_table.bin',
  output: 'sobol_table.cpp',
  command: [find_program('embed_table.py'), '@INPUT@', '@OUTPUT@'],
)
