sources += files(
  'assembler.cpp',
  'data_loader.cpp',
  'driver.cpp',
  'epoch.cpp',
  'feeder.cpp',
  'ledger.cpp',
  'order.cpp',
  'plan.cpp',
  'recipe.cpp',
  'reports.cpp',
  'task.cpp',
  'window.cpp',
)
