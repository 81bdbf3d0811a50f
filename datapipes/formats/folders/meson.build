sources += files(
  'archive_listing.cpp',
  'archive_tree.cpp',
  'class_listing.cpp',
  'image_folder.cpp',
  'image_names.cpp',
  'labelled_files.cpp',
)
