# The files that hold operators' definitions. `sources` gets the rest.
definitions = []
subdir('core')
subdir('cpu')
subdir('dispatch')
subdir('ops')
subdir('api')
subdir('autograd')
subdir('profiler')
