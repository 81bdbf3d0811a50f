#include "workers/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "base/error.h"

namespace hr {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

std::atomic<int> live_mappings = 0;

/// Address space that starts where a huge page does, or null. A file that is mapped anywhere else
/// gets none, and the kernel does not see to that.
void* reserve_aligned(std::size_t size) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t length = (size + page - 1) / page * page;
  void* room = mmap(nullptr, length + kHugePage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) {
    return nullptr;
  }
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(room) % kHugePage;
  std::byte* start = static_cast<std::byte*>(room) + lead;
  if (lead > 0) {
    munmap(room, lead);
  }
  munmap(start + length, kHugePage - lead);
  return start;
}

std::byte* map(int fd, std::size_t size) {
  void* place = size >= kHugePage ? reserve_aligned(size) : nullptr;
  const int flags =
      (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) | (place != nullptr ? MAP_FIXED : 0);
  void* data = mmap(place, size, PROT_READ | PROT_WRITE, flags, fd, 0);
  if (data == MAP_FAILED) {
    // The reservation may be gone, and its place another thread's, so it is not unmapped.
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
  pin_ = nullptr;
  munmap(data_, size_);
  --live_mappings;
}

void Mapping::populate(std::size_t size) const {
  // MADV_POPULATE_WRITE and MADV_COLLAPSE. A kernel that refuses them is only slower.
  constexpr int kPopulateWrite = 23;
  constexpr int kCollapse = 25;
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
