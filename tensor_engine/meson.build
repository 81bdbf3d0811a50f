# The files that hold operators' definitions. `sources` gets the rest.
definitions = []
# The same for the folders whose operators have a header of their own, api/FOLDER_operators.h.
groups = {}
# Headers outside cuda/kernels that kernels are compiled from. See Note [Kernels on a GPU].
kernel_headers = []
subdir('core')
subdir('cpu')
subdir('dispatch')
subdir('ops')
subdir('cuda')
subdir('api')
subdir('autograd')
subdir('profiler')
subdir('nn')
subdir('optim')
subdir('saving')
subdir('summary')
subdir('distributions')
subdir('graph')
subdir('distributed')
