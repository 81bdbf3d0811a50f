/// Every distribution, and Sobol's points.
#pragma once

#include "tensor_engine/api/distributions_operators.h"
#include "tensor_engine/distributions/continuous.h"
#include "tensor_engine/distributions/discrete.h"
#include "tensor_engine/distributions/multivariate.h"
#include "tensor_engine/distributions/sobol.h"
