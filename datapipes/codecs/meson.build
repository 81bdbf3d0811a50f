sources += files(
  'huffman_table.cpp',
  'image_codec.cpp',
  'jpeg.cpp',
  'jpeg_entropy.cpp',
  'png.cpp',
)
