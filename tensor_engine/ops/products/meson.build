definitions += files('contractions.cpp', 'matrices.cpp')
