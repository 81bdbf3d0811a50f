/// Copies of tensors from one device to another.
#pragma once

#include <optional>

#include "tensor_engine/core/arguments.h"

namespace hr::ops {

/// `device` as a tensor on it would give it. Throws Error, which says why, if there is none such.
Device resolved(Device device);

/// For a kernel: `copy_` of tensors on different devices, with any strides and dtypes. Unless
/// `non_blocking`, it waits for a copy to or from the host.
void copy_across(const Tensor& to, const Tensor& from, bool non_blocking);

/// A differentiable copy on another device, which is `resolved`.
Tensor moved(const Tensor& tensor, Device device, DType dtype, std::optional<MemoryFormat> format,
             bool non_blocking);

}  // namespace hr::ops

namespace hr {

/// Whether it is in host memory from which a copy to a GPU need not be waited for.
bool is_pinned(const Tensor& tensor);

/// A CPU tensor in such memory: itself, if it is there already.
Tensor pin_memory(const Tensor& tensor);

}  // namespace hr
