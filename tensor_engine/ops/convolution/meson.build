groups += {'convolution': files('convolutions.cpp', 'interpolate.cpp', 'rearranging.cpp')}
sources += files('windows.cpp')
