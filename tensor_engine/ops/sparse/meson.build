groups += {'sparse': files('coordinates.cpp', 'products.cpp')}
sources += files('entries.cpp', 'rules.cpp')
