groups += {'inference': files('fused.cpp', 'packed.cpp', 'pools.cpp')}
sources += files('layers.cpp')
