sources += files(
  'clip.cpp',
  'grad_scaler.cpp',
  'lr_scheduler.cpp',
  'optimizer.cpp',
  'optimizers.cpp',
  'rates.cpp',
)
