sources += files(
  'borders.cpp',
  'color.cpp',
  'color_kernels.cpp',
  'convert.cpp',
  'filters.cpp',
  'levels.cpp',
  'mix.cpp',
  'operands.cpp',
  'result_writer.cpp',
  'warp.cpp',
  'warp_nearest.cpp',
  'warp_smooth.cpp',
)
