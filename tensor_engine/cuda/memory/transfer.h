/// Copies of bytes to, from and between GPUs, on the current streams.
#pragma once

#include <cstddef>
#include <memory>

#include "tensor_engine/core/storage.h"

namespace hr::cuda {

/// At least one side is a GPU. If the other is the host, this waits for the copy.
void copy_bytes(void* to, Device to_device, const void* from, Device from_device, std::size_t size);

/// For a kernel's tables: sends host memory without waiting, and `from` is free again at once.
void upload(void* to, int device, const void* from, std::size_t size);

/// `copy_bytes` between places in a GPU's and the host's storage, which does not wait if the
/// host's is pinned. It then keeps that storage alive, and so unused, until the copy is done.
void start_copy(void* to, const std::shared_ptr<Storage>& to_storage, const void* from,
                const std::shared_ptr<Storage>& from_storage, std::size_t size);

}  // namespace hr::cuda
