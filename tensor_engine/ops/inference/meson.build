groups += {'inference': files('fused.cpp', 'packed.cpp')}
sources += files('layers.cpp')
