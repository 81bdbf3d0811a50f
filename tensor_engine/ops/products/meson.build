definitions += files('contractions.cpp', 'matrices.cpp')
sources += files('einsum.cpp', 'subscripts.cpp')
