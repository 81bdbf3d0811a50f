sources += files(
  'cells.cpp',
  'coco.cpp',
  'csv.cpp',
  'dialect.cpp',
  'file_table.cpp',
  'formats.cpp',
  'indexed_rows.cpp',
  'json_rows.cpp',
  'range_reader.cpp',
  'rows.cpp',
  'streamed_rows.cpp',
  'text_file.cpp',
)
