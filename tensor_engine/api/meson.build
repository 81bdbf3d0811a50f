operator_headers = []
writers = []
foreach name, group : {'': definitions} + groups
  stem = name == '' ? 'operators' : name + '_operators'
  written = custom_target(
    stem,
    input: group + files('pointer.h'),
    output: [stem + '.h', stem + '.cpp'],
    command: [find_program('generate.py'), '@OUTPUT@', '@INPUT@'],
  )
  operator_headers += written[0]
  writers += written
  sources += [written, group]
endforeach
alias_target('operator_headers', writers)
tensor_members = files('members.cpp')
sources += files('arithmetic.cpp', 'index.cpp', 'literal.cpp') + tensor_members
