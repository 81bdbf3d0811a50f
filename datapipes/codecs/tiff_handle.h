/// libtiff on a file in memory, with its messages kept off stderr.
#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <memory>

#include "datapipes/codecs/image_reader.h"

namespace hr::image {

class TiffHandle {
 public:
  /// Reads the first directory. `file` must outlive this.
  explicit TiffHandle(const Encoded& file);
  TiffHandle(const TiffHandle&) = delete;
  TiffHandle& operator=(const TiffHandle&) = delete;

  TIFF* get() const { return tiff_.get(); }

  /// A tag of one number. T must be the type in which libtiff gives it.
  template <class T>
  T tag(std::uint32_t name, T absent) const {
    T value{};
    return TIFFGetField(get(), name, &value) == 1 ? value : absent;
  }

  /// Throws a DataError with the first complaint since `forget_errors`.
  [[noreturn]] void fail() const;
  void forget_errors() { error_[0] = 0; }

 private:
  static TiffHandle& of(void* handle) { return *static_cast<TiffHandle*>(handle); }
  static tmsize_t read(thandle_t handle, void* target, tmsize_t size);
  static toff_t seek(thandle_t handle, toff_t offset, int whence);
  static int map(thandle_t handle, void** data, toff_t* size);
  static int note_error(TIFF* tiff, void* handle, const char* module, const char* format,
                        va_list arguments);

  const Encoded& file_;
  std::uint64_t position_ = 0;
  std::array<char, 256> error_{};
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, &TIFFClose};
};

}  // namespace hr::image
