/// Tensors, and the GPUs, streams and events that a kernel of one's own needs. It needs no CUDA
/// toolkit, and nvcc can compile it.
#pragma once

#include <headrace/version.h>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cuda/streams.h"
