sources += files('allocator.cpp', 'block_cache.cpp', 'pinned.cpp', 'transfer.cpp')
