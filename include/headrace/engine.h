/// Operators, autograd, layers, optimisers, distributions, checkpoints, graphs and TensorBoard.
#pragma once

#include <headrace/version.h>

#include "base/error.h"
#include "tensor_engine/api/fft_operators.h"
#include "tensor_engine/api/linalg_operators.h"
#include "tensor_engine/distributions/distributions.h"
#include "tensor_engine/engine.h"
#include "tensor_engine/graph/file/file.h"
#include "tensor_engine/graph/interpreter.h"
#include "tensor_engine/graph/passes/optimize.h"
#include "tensor_engine/graph/trace.h"
#include "tensor_engine/nn/nn.h"
#include "tensor_engine/optim/autocast.h"
#include "tensor_engine/optim/clip.h"
#include "tensor_engine/optim/grad_scaler.h"
#include "tensor_engine/optim/lr_scheduler.h"
#include "tensor_engine/optim/optimizers.h"
#include "tensor_engine/saving/saving.h"
#include "tensor_engine/summary/summary_writer.h"
