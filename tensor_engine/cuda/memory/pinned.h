/// Host memory that a GPU can copy to and from while the program goes on.
///
/// Note [Copies in flight]
/// Such a copy holds the host's Storage until its stream has passed it. So no owner of pinned
/// memory, be it the allocator here, a loader's slab or another library, can use it again too soon.
#pragma once

#include <cstddef>
#include <memory>

#include "tensor_engine/core/storage.h"
#include "tensor_engine/cuda/memory/statistics.h"
#include "tensor_engine/cuda/streams.h"

namespace hr::cuda {

/// It keeps freed blocks, whose sizes are powers of two. It throws OutOfMemoryError.
Allocator& pinned_allocator();

/// Whoever pinned it. False before CUDA has started.
bool is_pinned(const Storage& storage);

/// Pins memory that exists, until the result is dropped.
std::shared_ptr<void> pin_in_place(void* data, std::size_t size);

/// Keeps `storage` alive until the work that `stream` has now is done.
void hold_until_done(const std::shared_ptr<Storage>& storage, const Stream& stream);

/// Lets go of those whose work is done. That may run their owners' code, so hold no lock.
void release_finished();

/// "allocated_bytes" and "allocations" are all that the allocator has, and "active_bytes" and
/// "active_requests" what is in use.
MemoryStats host_memory_stats();
void empty_host_cache();

}  // namespace hr::cuda
