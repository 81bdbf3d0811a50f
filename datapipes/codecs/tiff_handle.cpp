#include "datapipes/codecs/tiff_handle.h"

#include <algorithm>
#include <cstdio>
#include <new>

#include "base/limits.h"
#include "datapipes/codecs/byte_order.h"

namespace hr::image {

TiffHandle::TiffHandle(const Encoded& file) : file_(file) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             &TIFFOpenOptionsFree);
  if (!options) {
    throw std::bad_alloc();
  }
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), &note_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), static_cast<tmsize_t>(std::min<std::uint64_t>(
                                                         limits().member_bytes, INT64_MAX)));
  // "O" reads the tables of strips on demand, so that their stated length costs nothing.
  tiff_.reset(TIFFClientOpenExt(
      "", "rO", this, &read, [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; }, &seek,
      [](thandle_t) { return 0; },
      [](thandle_t handle) { return toff_t{of(handle).file_.bytes.size()}; }, &map,
      [](thandle_t, void*, toff_t) {}, options.get()));
  if (!tiff_) {
    // Most writers put the directory last.
    const bool classic = number_at(file.bytes, 2, 2, file.bytes[0] == 'M') == TIFF_VERSION_CLASSIC;
    if (classic && number_at(file.bytes, 4, 4, file.bytes[0] == 'M') >= file.bytes.size()) {
      file.throw_truncated();
    }
    fail();
  }
}

void TiffHandle::fail() const {
  std::string_view cause(error_.data());
  // Some messages start with the name of the file, which libtiff is not told.
  cause.remove_prefix(cause.starts_with(": ") ? 2 : 0);
  file_.throw_undecodable(cause.empty() ? "its data is damaged" : cause);
}

tmsize_t TiffHandle::read(thandle_t handle, void* target, tmsize_t size) {
  TiffHandle& self = of(handle);
  const std::size_t count = part_of(self.file_.bytes, self.position_)
                                .copy(static_cast<char*>(target), static_cast<std::size_t>(size));
  self.position_ += count;
  return static_cast<tmsize_t>(count);
}

toff_t TiffHandle::seek(thandle_t handle, toff_t offset, int whence) {
  TiffHandle& self = of(handle);
  const std::uint64_t end = self.file_.bytes.size();
  self.position_ = offset + (whence == SEEK_CUR ? self.position_ : whence == SEEK_END ? end : 0);
  return self.position_;
}

int TiffHandle::map(thandle_t handle, void** data, toff_t* size) {
  // libtiff does not write to a file that it has mapped.
  *data = const_cast<char*>(of(handle).file_.bytes.data());
  *size = of(handle).file_.bytes.size();
  return 1;
}

int TiffHandle::note_error(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format,
                           va_list arguments) {
  std::array<char, 256>& error = of(handle).error_;
  if (error[0] == 0) {
    std::vsnprintf(error.data(), error.size(), format, arguments);
  }
  return 1;
}

}  // namespace hr::image
