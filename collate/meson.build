sources += files(
  'collate.cpp',
  'column.cpp',
  'padded_column.cpp',
  'stacked_columns.cpp',
)
