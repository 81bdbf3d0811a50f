groups += {'pooling': files('pools.cpp')}
sources += files('shapes.cpp')
