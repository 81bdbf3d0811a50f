sources += files(
  'geometric_step.cpp',
  'image.cpp',
  'image_ops.cpp',
  'interpolation.cpp',
  'lazy_image.cpp',
  'recipe.cpp',
  'resample_kernels.cpp',
  'taps.cpp',
  'tensor_ops.cpp',
  'transforms.cpp',
)
