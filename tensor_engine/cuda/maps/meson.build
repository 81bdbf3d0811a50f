sources += files('copy.cpp', 'join.cpp', 'map.cpp', 'random.cpp', 'steps.cpp')
