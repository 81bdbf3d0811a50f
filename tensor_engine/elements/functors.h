/// The functors of all the elementwise operators, which is what their kernels are compiled from.
#pragma once

#include "tensor_engine/elements/activations.h"
#include "tensor_engine/elements/arithmetic.h"
#include "tensor_engine/elements/comparisons.h"
#include "tensor_engine/elements/division.h"
#include "tensor_engine/elements/incomplete_gamma.h"
#include "tensor_engine/elements/powers.h"
#include "tensor_engine/elements/rounding.h"
#include "tensor_engine/elements/slopes.h"
#include "tensor_engine/elements/special.h"
#include "tensor_engine/elements/trigonometry.h"
