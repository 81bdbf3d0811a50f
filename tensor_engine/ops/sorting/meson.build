definitions += files('sets.cpp', 'sort.cpp')
sources += files('orders.cpp')
