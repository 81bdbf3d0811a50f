sources += files(
  'collate.cpp',
  'column.cpp',
  'gather.cpp',
  'padded_column.cpp',
  'stacked_columns.cpp',
)
