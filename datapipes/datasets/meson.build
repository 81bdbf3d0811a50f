sources += files(
  'coco_detection.cpp',
  'contents.cpp',
  'image_folder.cpp',
  'layout.cpp',
  'loose_files.cpp',
  'open.cpp',
  'recognition.cpp',
  'sources.cpp',
  'splitting.cpp',
  'trees.cpp',
)
