sources += files(
  'anomaly.cpp',
  'backward.cpp',
  'checkpoint.cpp',
  'function.cpp',
  'functional.cpp',
  'gradcheck.cpp',
  'history.cpp',
  'hooks.cpp',
  'node.cpp',
  'op_node.cpp',
  'streams.cpp',
  'view_nodes.cpp',
)
