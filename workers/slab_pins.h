/// Pins slabs where they lie, so that a GPU reads a batch from the memory that it was made in.
#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "tensor_engine/core/storage.h"
#include "workers/mapping.h"

namespace hr {

/// The first `size` bytes of a slab, which `SlabPins` will know as such.
std::shared_ptr<Storage> slab_storage(std::shared_ptr<Mapping> slab, std::size_t size,
                                      Storage::Release release);

/// A slab stays pinned for as long as it exists. Each is held here until `sweep` finds it without
/// another owner, so that it is never a worker's thread that unpins it. Safe between threads.
class SlabPins {
 public:
  /// Does nothing for a slab that is pinned, or for other memory.
  void pin(const std::shared_ptr<Storage>& storage);

  void sweep();

 private:
  std::mutex mutex_;
  std::set<std::shared_ptr<Mapping>> slabs_;
};

}  // namespace hr
