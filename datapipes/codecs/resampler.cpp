#include "datapipes/codecs/resampler.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <soxr.h>

#include <atomic>

#include "base/error.h"

namespace hr::audio {
namespace {

constexpr std::size_t kBlockSamples = 16384;

/// soxr is opened on first use, since it brings the system's OpenMP with it. A PyTorch that is
/// imported later would be given that one in place of its own.
void* library() {
  // No lock, which a fork could leave held. Opening it twice gives the same handle.
  static std::atomic<void*> handle = nullptr;
  if (handle == nullptr) {
    handle = ::dlopen("libsoxr.so.0", RTLD_NOW | RTLD_LOCAL);
  }
  if (handle == nullptr) {
    throw Error(fmt::format("resampling audio needs soxr (Debian's libsoxr0): {}", ::dlerror()));
  }
  return handle;
}

#define SOXR(function) reinterpret_cast<decltype(&function)>(::dlsym(library(), #function))

void check(soxr_error_t error) {
  if (error != nullptr) {
    throw Error(fmt::format("resampling audio failed: {}", error));
  }
}

}  // namespace

Resampler::Resampler(int from, int to, std::size_t channels) : channels_(channels) {
  const soxr_quality_spec_t quality = SOXR(soxr_quality_spec)(SOXR_HQ, 0);
  // One thread, and so none of OpenMP's, which do not survive a fork.
  const soxr_runtime_spec_t runtime = SOXR(soxr_runtime_spec)(1);
  soxr_error_t error = nullptr;
  soxr_ = {SOXR(soxr_create)(from, to, static_cast<unsigned>(channels), &error, nullptr, &quality,
                             &runtime),
           SOXR(soxr_delete)};
  check(error);
}

void Resampler::put(const std::vector<float>& input, std::vector<std::vector<float>>& blocks) {
  const auto process = SOXR(soxr_process);
  const std::size_t room = kBlockSamples / channels_ + 1;
  output_.resize(room * channels_);
  std::size_t taken = 0;
  for (std::size_t made = room; made == room || taken < input.size();) {
    std::size_t used = 0;
    check(process(soxr_.get(), input.empty() ? nullptr : input.data() + taken,
                  (input.size() - taken) / channels_, &used, output_.data(), room, &made));
    taken += used * channels_;
    blocks.emplace_back(output_.data(), output_.data() + made * channels_);
  }
}

}  // namespace hr::audio
