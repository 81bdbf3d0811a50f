sources += files(
  'event_file.cpp',
  'histogram.cpp',
  'hyperparameters.cpp',
  'summary_writer.cpp',
  'values.cpp',
)
