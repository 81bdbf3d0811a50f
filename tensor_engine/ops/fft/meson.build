groups += {'fft': files('primitives.cpp', 'short_time.cpp', 'transforms.cpp')}
