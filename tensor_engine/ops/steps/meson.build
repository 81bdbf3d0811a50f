groups += {'steps': files('clipping.cpp', 'optimizers.cpp')}
sources += files('update.cpp')
