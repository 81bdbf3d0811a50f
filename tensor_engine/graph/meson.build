# The form and its interpreter need neither autograd nor the operators' C++ functions.
graph_form = files(
  'check.cpp',
  'evaluate.cpp',
  'graph.cpp',
  'interpreter.cpp',
  'node.cpp',
  'printing.cpp',
  'signature.cpp',
  'tensors.cpp',
  'term.cpp',
)
sources += graph_form
sources += files('trace.cpp', 'tracer.cpp')
subdir('file')
subdir('onnx')
subdir('passes')
