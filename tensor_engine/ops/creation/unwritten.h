/// cpu::unwritten for every device.
#pragma once

#include "tensor_engine/cpu/determinism.h"
#include "tensor_engine/ops/device.h"

namespace hr::device {

inline Tensor unwritten(Tensor tensor) {
  if (tensor.device().is_cpu()) {
    return cpu::unwritten(std::move(tensor));
  }
  if (are_deterministic_algorithms_enabled()) {
    fill(tensor, load_scalar(cpu::unwritten(allocate({}, tensor.dtype(), Device::cpu()))));
  }
  return tensor;
}

}  // namespace hr::device
