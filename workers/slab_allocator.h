/// Memory for batches, used again and again: fresh pages cost more than filling them does.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/unique_fd.h"
#include "tensor_engine/core/storage.h"

namespace hr {

/// Gives each large request a slab of its own, so that keeping a batch's labels does not keep its
/// images, and takes the slab back when its storage dies. Small requests go to the heap. There is
/// no fixed number of slabs, so keeping batches never stalls anything. Safe between threads.
class SlabAllocator final : public Allocator {
 public:
  /// `shared` slabs can be mapped by another process.
  explicit SlabAllocator(bool shared);
  ~SlabAllocator() override;

  std::shared_ptr<Storage> allocate(std::size_t size) override;

  /// The id of the slab that `storage` is, or 0.
  std::uint64_t slab_of(const Storage& storage) const;

  /// Has the slab that `storage` is freed instead of being used again.
  void retire(const Storage& storage);

  /// What the other process has not been told yet: a new slab, or with no file, one that is gone.
  struct Change {
    std::uint64_t slab = 0;
    std::size_t size = 0;
    UniqueFd file;
  };
  std::vector<Change> take_changes();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace hr
