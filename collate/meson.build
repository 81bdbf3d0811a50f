sources += files(
  'collate.cpp',
  'column.cpp',
  'gather.cpp',
  'levels.cpp',
  'padded_column.cpp',
  'stacked_columns.cpp',
)
