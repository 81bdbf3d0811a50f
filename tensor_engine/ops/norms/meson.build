groups += {'norms': files('channels.cpp', 'rows.cpp', 'standardized.cpp', 'vectors.cpp')}
