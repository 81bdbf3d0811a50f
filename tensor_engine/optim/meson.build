sources += files(
  'clip.cpp',
  'lr_scheduler.cpp',
  'optimizer.cpp',
  'optimizers.cpp',
  'rates.cpp',
)
