groups += {'convolution': files()}
