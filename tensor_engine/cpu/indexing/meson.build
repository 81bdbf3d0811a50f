sources += files('masks.cpp', 'pick_loops.cpp', 'picks.cpp')
