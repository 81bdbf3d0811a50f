definitions += files('extremes.cpp', 'moments.cpp', 'scans.cpp', 'softmax.cpp', 'sums.cpp')
sources += files('reduced.cpp')
