sources += files(
  'layer.cpp',
  'microkernels.cpp',
  'panels.cpp',
  'pools.cpp',
  'stages.cpp',
  'tiling.cpp',
)
