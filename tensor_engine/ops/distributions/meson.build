groups += {'distributions': files('gamma.cpp')}
