sources += files('layer.cpp', 'microkernels.cpp', 'panels.cpp', 'stages.cpp', 'tiling.cpp')
