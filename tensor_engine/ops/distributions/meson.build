groups += {'distributions': files('gamma.cpp')}
sources += files('slopes.cpp')
