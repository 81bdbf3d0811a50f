sources += files(
  'huffman_table.cpp',
  'image_codec.cpp',
  'jpeg.cpp',
  'jpeg_entropy.cpp',
  'png.cpp',
)
sources += files('json.cpp', 'npy.cpp', 'plain_text.cpp')
