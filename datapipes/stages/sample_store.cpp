#include "datapipes/stages/sample_store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <random>
#include <string>

#include "base/error.h"

namespace hr {

// The memory holds the count of bytes given out, the first entry of each chain, and the entries.
struct SampleStore::Entry {
  Name name;
  std::uint64_t next;
  std::uint64_t size;
};

namespace {

constexpr std::int64_t kLeast = 4096;
constexpr std::uint64_t kBytesPerChain = 1024;
// Chains are touched at random, so even a store that holds little soon pays for them all.
constexpr std::uint64_t kMostChains = std::uint64_t{1} << 23;

static_assert(std::atomic_ref<std::uint64_t>::is_always_lock_free);

std::string file_name(std::uint64_t token) {
  return fmt::format("headrace-cache-{:016x}", token);
}

}  // namespace

SampleStore::SampleStore(std::int64_t max_bytes, const std::optional<Address>& address)
    : size_(static_cast<std::uint64_t>(max_bytes)),
      chains_(std::min(size_ / kBytesPerChain, kMostChains)) {
  if (max_bytes < kLeast) {
    throw std::invalid_argument(
        fmt::format("max_bytes of cache() must be at least {}, not {}", kLeast, max_bytes));
  }
  if (!address || !join(*address)) {
    std::random_device random;
    token_ = std::uint64_t{random()} << 32 | random();
    file_.reset(::memfd_create(file_name(token_).c_str(), MFD_CLOEXEC));
    if (!file_ || ::ftruncate(file_.get(), max_bytes) != 0) {
      throw_errno("create the memory of cache()");
    }
  }
  void* memory =
      ::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file_.get(), 0);
  if (memory == MAP_FAILED) {
    throw_errno("map the memory of cache()");
  }
  // A core dump would otherwise fill every page to write it out.
  ::madvise(memory, size_, MADV_DONTDUMP);
  memory_ = static_cast<std::byte*>(memory);
}

SampleStore::~SampleStore() {
  ::munmap(memory_, size_);
}

bool SampleStore::join(const Address& address) {
  // The numbers may since have gone to something else, which must not even be opened.
  const std::string path = fmt::format("/proc/{}/fd/{}", address.process, address.descriptor);
  std::array<char, 128> target{};
  if (::readlink(path.c_str(), target.data(), target.size() - 1) < 0 ||
      std::strstr(target.data(), file_name(address.token).c_str()) == nullptr) {
    return false;
  }
  file_.reset(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  token_ = address.token;
  struct stat status{};
  return file_ && ::fstat(file_.get(), &status) == 0 &&
         static_cast<std::uint64_t>(status.st_size) == size_;
}

SampleStore::Address SampleStore::address() const {
  return {::getpid(), file_.get(), token_};
}

std::uint64_t& SampleStore::word(std::uint64_t number) const {
  return reinterpret_cast<std::uint64_t*>(memory_)[number];
}

std::uint64_t& SampleStore::chain(const Name& name) const {
  return word(1 + name[0] % chains_);
}

std::optional<std::string_view> SampleStore::find(const Name& name) const {
  for (std::uint64_t at = std::atomic_ref(chain(name)).load(); at != 0;) {
    const auto* entry = reinterpret_cast<const Entry*>(memory_ + at);
    if (entry->name == name) {
      return std::string_view(reinterpret_cast<const char*>(entry + 1), entry->size);
    }
    at = entry->next;
  }
  return std::nullopt;
}

void SampleStore::add(const Name& name, std::string_view bytes) const {
  const std::uint64_t length = sizeof(Entry) + (bytes.size() + 7) / 8 * 8;
  const std::uint64_t at = 8 * (1 + chains_) + std::atomic_ref(word(0)).fetch_add(length);
  if (at + length > size_) {
    return;
  }
  auto* entry = reinterpret_cast<Entry*>(memory_ + at);
  *entry = {name, 0, bytes.size()};
  bytes.copy(reinterpret_cast<char*>(entry + 1), bytes.size());
  const std::atomic_ref first(chain(name));
  std::uint64_t next = 0;
  do {
    entry->next = next;
  } while (!first.compare_exchange_weak(next, at));
}

bool SampleStore::is_full() const {
  return 8 * (1 + chains_) + std::atomic_ref(word(0)).load() >= size_;
}

}  // namespace hr
