groups += {'quantized': files('fake.cpp', 'integers.cpp')}
