#include "workers/slab_pins.h"

#include <utility>

#include "tensor_engine/core/accelerator.h"

namespace hr {
namespace {

struct InSlab {
  void operator()(const Storage* storage) const { delete storage; }

  std::shared_ptr<Mapping> slab;
};

}  // namespace

std::shared_ptr<Storage> slab_storage(std::shared_ptr<Mapping> slab, std::size_t size,
                                      Storage::Release release) {
  std::byte* data = slab->data();
  return {new Storage(data, size, std::move(release)), InSlab{std::move(slab)}};
}

void SlabPins::pin(const std::shared_ptr<Storage>& storage) {
  const auto* owner = std::get_deleter<InSlab>(storage);
  const std::scoped_lock lock(mutex_);
  if (owner != nullptr && !owner->slab->is_pinned()) {
    Mapping& slab = *owner->slab;
    slab.keep_pin(accelerator().pin(slab.data(), slab.size()));
    slabs_.insert(owner->slab);
  }
}

void SlabPins::sweep() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(slabs_, [](const auto& slab) { return slab.use_count() == 1; });
}

}  // namespace hr
