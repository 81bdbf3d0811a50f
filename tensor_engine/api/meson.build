operators = custom_target(
  'operators',
  input: definitions + files('pointer.h'),
  output: ['operators.h', 'operators.cpp'],
  command: [find_program('generate.py'), '@OUTPUT@', '@INPUT@'],
)
sources += [operators, definitions]
sources += files('arithmetic.cpp', 'index.cpp', 'literal.cpp', 'members.cpp')
