#include "datapipes/streams/zip_member.h"

#include <libdeflate.h>

#include <memory>
#include <new>
#include <utility>

#include "base/error.h"
#include "datapipes/streams/decompressor.h"
#include "datapipes/streams/expansion.h"
#include "datapipes/streams/inflate.h"
#include "datapipes/streams/memory.h"

namespace hr {
namespace {

using Method = Packing::Method;

/// Empty if the data is damaged, or does not have this size.
Buffer inflated(const Buffer& data, std::size_t size) {
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>
      inflater(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (inflater == nullptr) {
    throw std::bad_alloc();
  }
  const auto [content, target] = Buffer::allocate(size);
  const libdeflate_result result = libdeflate_deflate_decompress(
      inflater.get(), data.data(), data.size(), target, size, nullptr);
  return result == LIBDEFLATE_SUCCESS ? content : Buffer();
}

Buffer decoded(Method method, Buffer data, std::size_t size, std::string subject) {
  std::unique_ptr<StreamDecoder> decoder;
  if (method == Method::lzma) {
    // Two bytes of version, two that give the size of the properties, and five of those.
    constexpr std::size_t kHeader = 9;
    if (data.size() < kHeader) {
      return {};
    }
    decoder = lzma_decoder(data.span().subspan(4, 5), size);
    data = data.slice(kHeader, data.size() - kHeader);
  } else {
    decoder = decoder_for(method == Method::bzip2  ? Compression::bzip2
                          : method == Method::zstd ? Compression::zstd
                                                   : Compression::xz);
  }
  Decompressor content(memory_stream(std::move(data)), std::move(decoder), std::move(subject));
  return read_up_to(content, size);
}

}  // namespace

std::uint64_t zip_check(std::uint64_t crc, std::string_view raw_name) {
  return crc | std::uint64_t{libdeflate_crc32(0, raw_name.data(), raw_name.size())} << 32;
}

std::uint64_t zip_data_offset(std::string_view header) {
  return kZipLocalSize + number_at(header, 26, 2) + number_at(header, 28, 2);
}

Buffer unpack_zip_member(const Packing& packing, const Buffer& packed,
                         const std::function<std::string()>& subject) {
  const std::string_view header = packed.view();
  const std::uint64_t start = zip_data_offset(header);
  const auto crc = static_cast<std::uint32_t>(packing.check);
  if (!header.starts_with(kZipLocalHeader) || start > packed.size() ||
      zip_check(crc, header.substr(kZipLocalSize, number_at(header, 26, 2))) != packing.check) {
    throw DataError(subject() + " is damaged: it is not where the archive's directory says.");
  }
  const std::uint64_t size = packing.unpacked_size;
  if (expands_too_far(packed.size(), size)) {
    throw DataError(expansion_message(subject(), packed.size(), size));
  }
  Buffer content = packed.slice(start, packed.size() - start);
  if (packing.method == Method::stored || size == 0) {
    content = content.slice(0, std::min(size, content.size()));
  } else if (packing.method == Method::deflate) {
    content = inflated(content, size);
  } else {
    content = decoded(packing.method, content, size, subject());
  }
  if (content.size() != size || crc32_of(content.span()) != crc) {
    throw DataError(subject() + " is damaged: its size or CRC-32 is not what the archive states.");
  }
  return content;
}

}  // namespace hr
