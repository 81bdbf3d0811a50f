/// What the libraries' routines share: handles that are lent to one call at a time, caches of
/// plans, and workspace. See Note [NVIDIA's libraries].
#pragma once

#include <library_types.h>

#include <algorithm>
#include <list>
#include <map>
#include <mutex>

#include "plugins/cuda/calls.h"
#include "plugins/cuda/libraries/libraries.h"

namespace hr::cuda {

/// A `Session` of the current device that no other thread has. Sessions are made when none is
/// free, and never destroyed: at exit CUDA may be gone before them.
template <class Session>
class Lease {
 public:
  explicit Lease(const LibraryCall& call) : free_(shelves().free.at(call.stream.device)) {
    if (const std::scoped_lock lock(shelves().mutex); !free_.empty()) {
      own_.splice(own_.end(), free_, free_.begin());
      return;
    }
    own_.emplace_back();
  }

  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  ~Lease() {
    const std::scoped_lock lock(shelves().mutex);
    free_.splice(free_.begin(), own_);
  }

  Session* operator->() { return &own_.front(); }

 private:
  struct Shelves {
    std::mutex mutex;
    std::array<std::list<Session>, kMaxDevices> free;
  };

  static Shelves& shelves() {
    static auto* const kShelves = new Shelves;
    return *kShelves;
  }

  std::list<Session>& free_;
  std::list<Session> own_;
};

/// Keeps the `kLimit` plans that were used last.
template <class Key, class Plan, std::size_t kLimit>
class PlanCache {
 public:
  /// Null if there is none.
  Plan* find(const Key& key) {
    const auto found = plans_.find(key);
    if (found == plans_.end()) {
      return nullptr;
    }
    found->second.used = ++clock_;
    return &found->second.plan;
  }

  Plan& keep(const Key& key, Plan plan) {
    plans_.erase(key);
    if (plans_.size() == kLimit) {
      plans_.erase(std::ranges::min_element(plans_, {}, [](auto& it) { return it.second.used; }));
    }
    return plans_.emplace(key, Entry{std::move(plan), ++clock_}).first->second.plan;
  }

 private:
  struct Entry {
    Plan plan;
    std::uint64_t used;
  };

  std::map<Key, Entry> plans_;
  std::uint64_t clock_ = 0;
};

[[noreturn]] inline void lack_workspace() {
  throw Failure("there is no memory for a library's workspace", true);
}

/// Never null, since some routines refuse that even where they need no workspace.
inline std::byte* workspace(LibraryCall& call, std::size_t size) {
  void* memory = call.lend(std::max<std::size_t>(size, 1));
  if (memory == nullptr) {
    lack_workspace();
  }
  return static_cast<std::byte*>(memory);
}

/// For an inexact dtype.
inline cudaDataType data_type(DType dtype) {
  constexpr std::array kTypes{CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F,
                              CUDA_R_64F, CUDA_C_32F,  CUDA_C_64F};
  return kTypes.at(static_cast<std::size_t>(dtype) - static_cast<std::size_t>(DType::float16));
}

/// A factor, real or complex, as the libraries read it: of doubles for them, and else of floats.
class Coefficient {
 public:
  Coefficient(DType dtype, double real, double imaginary = 0)
      : wide_(dtype == DType::float64 || dtype == DType::complex128),
        doubles_{real, imaginary},
        floats_{static_cast<float>(real), static_cast<float>(imaginary)} {}

  const void* get() const { return wide_ ? static_cast<const void*>(doubles_) : floats_; }

 private:
  bool wide_;
  alignas(16) double doubles_[2];
  alignas(8) float floats_[2];
};

}  // namespace hr::cuda
