sources += files(
  'image_codec.cpp',
  'jpeg.cpp',
  'png.cpp',
)
