/// The engine's C++ interface: operators, indexing, autograd, threads and the profiler.
#pragma once

#include "tensor_engine/api/arithmetic.h"
#include "tensor_engine/api/index.h"
#include "tensor_engine/api/literal.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/autograd/anomaly.h"
#include "tensor_engine/autograd/backward.h"
#include "tensor_engine/autograd/function.h"
#include "tensor_engine/autograd/functional.h"
#include "tensor_engine/autograd/hooks.h"
#include "tensor_engine/autograd/node.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/cpu/determinism.h"
#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/profiler/profiler.h"
