subdir('reduce')
subdir('indexing')
