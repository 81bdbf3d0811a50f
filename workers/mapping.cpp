#include "workers/mapping.h"

#include <sys/mman.h>

#include <atomic>

#include "base/error.h"

namespace hr {
namespace {

std::atomic<int> live_mappings = 0;

std::byte* map(int fd, std::size_t size) {
  const int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, fd, 0);
  if (data == MAP_FAILED) {
    throw_errno("map memory for a batch");
  }
  madvise(data, size, MADV_HUGEPAGE);
  return static_cast<std::byte*>(data);
}

}  // namespace

UniqueFd memory_file(const char* label, std::size_t size) {
  UniqueFd file(memfd_create(label, MFD_CLOEXEC));
  if (!file || ftruncate(file.get(), static_cast<off_t>(size)) != 0) {
    throw_errno("create shared memory");
  }
  return file;
}

Mapping::Mapping(int fd, std::size_t size) : data_(map(fd, size)), size_(size), shared_(fd >= 0) {
  ++live_mappings;
}

Mapping::~Mapping() {
  munmap(data_, size_);
  --live_mappings;
}

void Mapping::populate(std::size_t size) const {
  // MADV_POPULATE_WRITE and MADV_COLLAPSE. A kernel that refuses them is only slower.
  constexpr int kPopulateWrite = 23;
  constexpr int kCollapse = 25;
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  // Shared memory gets huge pages only on this request, and only where it has a small one. They
  // are several times cheaper to make and to free.
  if (const std::size_t whole = size / kHugePage * kHugePage; shared_ && whole > 0) {
    for (std::size_t at = 0; at < whole; at += kHugePage) {
      data_[at] = std::byte{0};
    }
    madvise(data_, whole, kCollapse);
  }
  madvise(data_, size, kPopulateWrite);
}

int Mapping::count() {
  return live_mappings;
}

}  // namespace hr
