/// Working memory that a thread keeps from one image to the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

namespace hr::image {

/// Meant to be thread_local: it spares each image an allocation and its page faults.
class Scratch {
 public:
  /// `size` uninitialised bytes, valid until the next call.
  std::uint8_t* reserve(std::size_t size) {
    const bool hoarding = capacity_ > kKeptBytes && size <= kKeptBytes / 2;
    if (size > capacity_ || hoarding) {
      capacity_ = 0;
      memory_.reset();
      memory_ = std::make_unique_for_overwrite<std::uint8_t[]>(size + size / 4);
      capacity_ = size + size / 4;
    }
    return memory_.get();
  }

 private:
  /// What one huge image needed is not held for the small ones that follow it.
  static constexpr std::size_t kKeptBytes = std::size_t{32} << 20;

  std::unique_ptr<std::uint8_t[]> memory_;
  std::size_t capacity_ = 0;
};

/// Runs `work`, which uses this thread's scratch memory. A check for cancellation can run a Python
/// signal handler, which may load images too: that inner work goes to another thread, which has
/// memory of its own.
void with_scratch(const std::function<void()>& work);

/// Spares a lambda the copy that a std::function would allocate.
template <class Work>
void with_scratch(const Work& work) {
  with_scratch(std::function<void()>(std::cref(work)));
}

}  // namespace hr::image
