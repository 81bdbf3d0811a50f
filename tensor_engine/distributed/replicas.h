/// Keeping the ranks' copies of a model the same. These are collective calls, and they wait.
#pragma once

#include "tensor_engine/api/named_tensors.h"
#include "tensor_engine/distributed/process_group.h"

namespace hr::distributed {

/// Throws the same Error on every rank, which names the first difference, unless the tensors of
/// all ranks agree in number, shape, dtype, layout, kind of device and `requires_grad`.
void check_replicas(const ProcessGroup& group, const NamedTensors& tensors);

/// Gives the tensors the values that they have on rank 0, in few calls.
void copy_from_first(const ProcessGroup& group, const std::vector<Tensor>& tensors);

}  // namespace hr::distributed
