/// Process groups, averaged gradients, pipelines and remote calls.
#pragma once

#include <headrace/version.h>

#include "tensor_engine/distributed/compression.h"
#include "tensor_engine/distributed/pipeline.h"
#include "tensor_engine/distributed/replicas.h"
#include "tensor_engine/distributed/rpc/autograd.h"
#include "tensor_engine/distributed/rpc/optimizer.h"
