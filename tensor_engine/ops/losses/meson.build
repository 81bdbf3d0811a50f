groups += {'losses': files('classes.cpp', 'ctc.cpp', 'elements.cpp', 'loss.cpp', 'margins.cpp')}
