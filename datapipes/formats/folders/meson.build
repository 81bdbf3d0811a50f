sources += files(
  'image_folder.cpp',
)
