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

Mapping::Mapping(int fd, std::size_t size) : data_(map(fd, size)), size_(size) {
  ++live_mappings;
}

Mapping::~Mapping() {
  munmap(data_, size_);
  --live_mappings;
}

void Mapping::populate(std::size_t size) const {
  // MADV_POPULATE_WRITE. Kernels before 5.14 refuse it, and the pages then fault in one by one.
  constexpr int kPopulateWrite = 23;
  madvise(data_, size, kPopulateWrite);
}

int Mapping::count() {
  return live_mappings;
}

}  // namespace hr
