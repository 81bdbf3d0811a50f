sources += files('dropout.cpp', 'images.cpp', 'masks.cpp', 'order.cpp', 'picks.cpp')
