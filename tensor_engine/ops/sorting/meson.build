definitions += files('sets.cpp', 'sort.cpp')
