#include "datapipes/codecs/jpeg_decompressor.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace hr::image {

struct Decompressor::State {
  /// Enough for 4:2:0 of 6,000 columns. What does not fit is left to libjpeg's own allocator.
  static constexpr std::size_t kArenaBytes = std::size_t{256} << 10;

  /// libjpeg-turbo's vectors are aligned, and may pass the end of a row up to a multiple of this.
  static constexpr std::size_t kAlignment = 64;

  State(jpeg_error_mgr& errors, void* client_data) {
    info.err = &errors;
    info.client_data = client_data;
    jpeg_create_decompress(&info);
    original = *info.mem;
    info.mem->alloc_small = &allocate;
    info.mem->alloc_large = &allocate;
    info.mem->alloc_sarray = &allocate_rows;
    fresh = info;
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { jpeg_destroy_decompress(&info); }

  static State& of(j_common_ptr common) { return *reinterpret_cast<State*>(common); }
  static std::size_t padded(std::size_t size) {
    return (size + kAlignment - 1) / kAlignment * kAlignment;
  }

  /// What libjpeg wants for good is forgotten with the rest, when `fresh` is restored.
  static void* allocate(j_common_ptr common, int /*pool*/, std::size_t size) {
    State& self = of(common);
    if (size > kArenaBytes - self.used) {
      return self.original.alloc_large(common, JPOOL_IMAGE, size);
    }
    return self.arena.data() + std::exchange(self.used, self.used + padded(size));
  }

  static JSAMPARRAY allocate_rows(j_common_ptr common, int pool, JDIMENSION width,
                                  JDIMENSION height) {
    State& self = of(common);
    const std::size_t pitch = padded(width);
    const std::size_t pointers = padded(height * sizeof(JSAMPROW));
    if (self.info.data_precision != 8 || pointers + height * pitch > kArenaBytes - self.used) {
      return self.original.alloc_sarray(common, JPOOL_IMAGE, width, height);
    }
    auto* rows = static_cast<JSAMPARRAY>(allocate(common, pool, pointers));
    for (std::size_t row = 0; row < height; ++row) {
      rows[row] = static_cast<JSAMPROW>(allocate(common, pool, pitch));
    }
    return rows;
  }

  /// First, so that a pointer to it finds the rest.
  jpeg_decompress_struct info{};
  jpeg_decompress_struct fresh{};
  jpeg_memory_mgr original{};
  std::size_t used = 0;
  alignas(kAlignment) std::array<std::uint8_t, kArenaBytes + kAlignment> arena;
};

std::unique_ptr<Decompressor::State>& Decompressor::spare() {
  thread_local std::unique_ptr<State> state;
  return state;
}

Decompressor::Decompressor(jpeg_error_mgr& errors, void* client_data) : state_(std::move(spare())) {
  if (state_ == nullptr) {
    state_ = std::make_unique<State>(errors, client_data);
  }
  state_->info = state_->fresh;
  state_->info.err = &errors;
  state_->info.client_data = client_data;
  state_->used = 0;
}

Decompressor::~Decompressor() {
  jpeg_abort_decompress(&state_->info);
  spare() = std::move(state_);
}

jpeg_decompress_struct& Decompressor::info() const {
  return state_->info;
}

}  // namespace hr::image
