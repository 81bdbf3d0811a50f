/// The memory of tensors on a GPU.
///
/// Note [The caching allocator]
/// Asking CUDA for memory is slow, and giving it back waits for the whole GPU, so freed blocks are
/// kept. A block belongs to the stream that was current when its segment was made, and only that
/// stream is given it again: work that it queues later cannot overtake the work still queued on
/// the block. Whoever uses the block on another stream says so with `record_stream`, and it is
/// then not reused until that stream has passed the point at which it was freed.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "tensor_engine/core/storage.h"
#include "tensor_engine/cuda/memory/statistics.h"
#include "tensor_engine/cuda/streams.h"

namespace hr::cuda {

/// For the current stream of a GPU that exists. Throws OutOfMemoryError.
std::shared_ptr<Storage> allocate_storage(std::size_t size, int device);

/// Says that `stream` uses the memory too. It does nothing for memory that is not the allocator's.
void record_stream(const Storage& storage, const Stream& stream);

/// Gives CUDA the unused segments of every GPU, and the unused pinned memory.
void empty_cache();

/// Has the allocator hold at most this share of the GPU's memory.
void set_per_process_memory_fraction(double fraction, int device = -1);
double get_per_process_memory_fraction(int device = -1);

MemoryStats memory_stats(int device = -1);
void reset_peak_memory_stats(int device = -1);
void reset_accumulated_memory_stats(int device = -1);

/// The bytes that tensors take, and that the allocator holds: now, and at their peak.
std::int64_t memory_allocated(int device = -1);
std::int64_t memory_reserved(int device = -1);
std::int64_t max_memory_allocated(int device = -1);
std::int64_t max_memory_reserved(int device = -1);

/// The segments of every GPU, in the order of their addresses.
std::vector<SegmentInfo> memory_snapshot();

/// The free and the total bytes of a GPU, as CUDA sees them.
std::pair<std::size_t, std::size_t> mem_get_info(int device = -1);

}  // namespace hr::cuda
