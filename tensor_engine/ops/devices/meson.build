groups += {'devices': files('across.cpp')}
sources += files('accelerator.cpp')
