sources += files('channels.cpp', 'logits.cpp', 'rows.cpp')
