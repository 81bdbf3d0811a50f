/// Modules, layers, `nn::functional` and `nn::init`.
#pragma once

#include "tensor_engine/api/convolution_operators.h"
#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/api/losses_operators.h"
#include "tensor_engine/api/norms_operators.h"
#include "tensor_engine/api/pooling_operators.h"
#include "tensor_engine/nn/attention.h"
#include "tensor_engine/nn/containers.h"
#include "tensor_engine/nn/init.h"
#include "tensor_engine/nn/layers.h"
#include "tensor_engine/nn/module.h"
#include "tensor_engine/nn/recurrent.h"
#include "tensor_engine/nn/stateless.h"
