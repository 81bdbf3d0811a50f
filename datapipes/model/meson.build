sources += files(
  'stage.cpp',
  'ticket.cpp',
  'transform.cpp',
)
