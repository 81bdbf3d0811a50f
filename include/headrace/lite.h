/// The interface of libheadrace_lite, which runs saved graphs with no Python and no autograd:
///
///   const hr::graph::Interpreter model(hr::graph::load("model.graph"));
///   const hr::Tensor logits = model.run({images}).tensor();
#pragma once

#include <headrace/version.h>

#include "base/error.h"
#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/graph/file/file.h"
#include "tensor_engine/graph/interpreter.h"
