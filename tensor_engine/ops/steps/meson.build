groups += {'steps': files('clipping.cpp', 'optimizers.cpp')}
