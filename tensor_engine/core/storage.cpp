#include "tensor_engine/core/storage.h"

#include <new>
#include <utility>

namespace hr {
namespace {

class HeapAllocator final : public Allocator {
 public:
  std::shared_ptr<Storage> allocate(std::size_t size) override {
    static constexpr std::align_val_t kAlignment{64};
    void* data = ::operator new(size, kAlignment);
    return std::make_shared<Storage>(data, size, [data] { ::operator delete(data, kAlignment); });
  }
};

}  // namespace

Storage::Storage(void* data, std::size_t size, Release release, StorageOptions options)
    : data_(static_cast<std::byte*>(data)),
      size_(size),
      release_(std::move(release)),
      options_(options) {}

Storage::~Storage() {
  if (release_) {
    release_();
  }
}

void Storage::defer_release(std::function<void(Release)> defer) {
  Release release = release_ ? std::move(release_) : [] {};
  release_ = [defer = std::move(defer), release = std::move(release)] { defer(release); };
}

Allocator& heap_allocator() {
  static HeapAllocator allocator;
  return allocator;
}

}  // namespace hr
